#pragma once

#include <string>
#include <vector>

#include "redis/client/connection.h"

namespace freshet::redis {

/// A message, with its fix, for each reason why the follower called `name` could not work with this server and user.
/// `keys` are examples of what it would delete. Changes nothing.
std::vector<std::string> preflight(Connection& connection, bool cluster, std::string_view name,
                                   const std::vector<std::string>& keys);

}  // namespace freshet::redis
