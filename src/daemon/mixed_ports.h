#pragma once

#include <string>
#include <vector>

#include "config/config.h"

// Mix-ups of Redis's address and Freshet's own. Each message has its fix. These do not throw: a host that cannot be
// resolved or reached shows nothing.

namespace freshet::daemon {

/// For each port of [gateway] and [http] that is also Redis's, or the other's. Of a cluster's nodes and the sentinels'
/// primary it knows only once a connection has been made.
std::vector<std::string> port_clashes(const config::Config& config);

/// Empty unless a Freshet gateway answers at `endpoint`: at its first host, if it has several.
std::string gateway_in_place_of_redis(const redis::Endpoint& endpoint);

}  // namespace freshet::daemon
