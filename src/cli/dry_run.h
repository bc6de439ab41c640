#pragma once

#include <stop_token>

#include "config/config.h"

namespace freshet::cli {

/// Prints each change and the keys that it would drop, until `stop` is requested. It reads a copy of the slot, so a
/// follower can run beside it, and it never connects to Redis.
void print_changes(const config::Config& config, const std::stop_token& stop);

}  // namespace freshet::cli
