#pragma once

#include <string>
#include <vector>

#include "config/gateway_options.h"
#include "redis/client/connection.h"

namespace freshet::gateway {

/// Whether the listener may let in only clients that give a password.
bool needs_password(const config::GatewayOptions& options);

/// Why the listener would let in anyone who can reach it, with the fix; empty if it would not.
std::string exposure(const config::GatewayOptions& options, const redis::Endpoint& endpoint);

/// What keeps a gateway from running in front of this Redis, each with its fix. `keys` are like the rules'.
std::vector<std::string> preflight(const config::GatewayOptions& options, redis::Connection& connection,
                                   const std::vector<std::string>& keys);

}  // namespace freshet::gateway
