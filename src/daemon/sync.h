#pragma once

#include <optional>

#include "base/time.h"
#include "config/config.h"
#include "model/store/store.h"
#include "model/watermark.h"

namespace freshet::daemon {

/// Nothing if Redis has none, or a damaged one.
std::optional<model::Watermark> read_watermark(model::Store& store);

/// Waits until a running follower has applied, sweeps included, everything that was committed before the call, to
/// every rule of `config`. It logs the rules that only the leader has. Returns nothing if it has, and otherwise what it
/// was still waiting for after `timeout`.
std::optional<std::string> wait_for_follower(const config::Config& config, Millis timeout);

}  // namespace freshet::daemon
