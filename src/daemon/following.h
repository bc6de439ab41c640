#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "config/config.h"
#include "redis/client/connection.h"

namespace freshet::daemon {

/// For each rule, a key like its own.
std::vector<std::string> example_keys(const rules::Rules& rules);

/// See redis::preflight().
std::vector<std::string> redis_problems(const config::Config& config, redis::Connection& connection);

struct FollowingOptions {
  bool keep_existing = false;
  bool watch = false;
};

/// Runs a follower, any watch, the alarm on retained log, Serving and the monitor, until `stop` is requested.
void follow_until_stopped(const config::Config& config, const FollowingOptions& options, const std::stop_token& stop);

}  // namespace freshet::daemon
