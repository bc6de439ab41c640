#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "app/config.h"
#include "redis/connection.h"

namespace freshet::app {

/// See redis::find_obstacles().
std::vector<std::string> redis_obstacles(const Config& config, redis::Connection& connection);

/// Runs a follower, and the alarm on retained log, until `stop` is requested.
void follow_until_stopped(const Config& config, bool keep_existing, const std::stop_token& stop);

}  // namespace freshet::app
