#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

#include "redis/client/endpoint.h"

namespace freshet::gateway {

struct Cores {
  std::size_t of_machine = 1;
  std::size_t usable = 1;  ///< Those that this process may run on, or fewer if its control group has a quota.
  bool has_redis = false;  ///< Whether Redis is known to run on them too.

  /// It may wait a moment for the resolver.
  static Cores find(const redis::Endpoint& redis);

  /// How many threads the gateway has unless it is told.
  std::size_t default_threads() const;
};

/// The control group's quota in cores, rounded up, as /proc and /sys under `root` show it; nothing if there is none.
std::optional<std::size_t> quota_in_cores(const std::filesystem::path& root);

}  // namespace freshet::gateway
