#pragma once

#include <optional>

#include "app/config.h"
#include "base/time.h"
#include "protocol/store.h"
#include "protocol/watermark.h"

namespace freshet::app {

/// Nothing if Redis has none, or a damaged one.
std::optional<protocol::Watermark> read_watermark(protocol::Store& store);

/// Waits until a running follower has applied, sweeps included, everything that was committed before the call, to
/// every rule of `config`. It logs the rules that only the leader has. Returns nothing if it has, and otherwise what it
/// was still waiting for after `timeout`.
std::optional<std::string> wait_for_follower(const Config& config, Millis timeout);

}  // namespace freshet::app
