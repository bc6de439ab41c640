#pragma once

#include <functional>
#include <stop_token>

#include "daemon/following.h"

namespace freshet::daemon {

/// Where a process gets another config from.
struct Reloads {
  /// Returns true once a reload is asked for, or false once its argument requests a stop. If it is null, none is.
  std::function<bool(const std::stop_token&)> await;
  std::function<config::Config()> load;  ///< Throws ConfigError.
};

/// `freshet run`: a follower, Serving and the monitor, until `stop` is requested. Throws Error if it cannot start.
void run_until_stopped(const config::Config& config, const FollowingOptions& options, const Reloads& reloads,
                       const std::stop_token& stop);

}  // namespace freshet::daemon
