#pragma once

#include <cstdint>
#include <string>

#include "config/gateway_options.h"
#include "redis/store/durability.h"

namespace freshet::write_behind {

// What write-behind asks of the Redis server that has its backlog.

/// How many replicas must have a write before it is acknowledged.
inline std::uint32_t replicas_to_await(const config::GatewayOptions& options, const redis::Durability& durability) {
  return options.wait_replicas.value_or(durability.replicas > 0 ? 1 : 0);
}

/// Why no write may be acknowledged, with the fix; empty if one may.
inline std::string durability_problem(const config::GatewayOptions& options, const redis::Durability& durability) {
  if (durability.has_aof || durability.replicas > 0 || options.allow_volatile_backlog) return {};
  return "Redis has no AOF and no replica online, so its restart would lose writes that are yet to reach SQL. Give it "
         "`appendonly yes` or a replica, or accept that loss with allow_volatile_backlog = true under [gateway].";
}

}  // namespace freshet::write_behind
