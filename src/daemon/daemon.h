#pragma once

#include <functional>
#include <stop_token>

#include "base/time.h"
#include "daemon/following.h"

namespace freshet::daemon {

/// Where a process gets another config from.
struct Reloads {
  /// Returns true once a reload is asked for, or false once its argument requests a stop. By default, none is.
  std::function<bool(const std::stop_token&)> await = [](const std::stop_token& stop) {
    while (sleep_unless_stopped(std::chrono::hours(1), stop)) {
    }
    return false;
  };
  std::function<config::Config()> load;  ///< Throws ConfigError.
};

/// `freshet run`: a follower, Serving and the monitor, until `stop` is requested. Throws Error if it cannot start.
void run_until_stopped(const config::Config& config, const FollowingOptions& options, const Reloads& reloads,
                       const std::stop_token& stop);

}  // namespace freshet::daemon
