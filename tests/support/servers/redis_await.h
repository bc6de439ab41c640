#pragma once

#include <fmt/core.h>

#include <functional>
#include <string_view>

#include "base/error.h"
#include "os/poll_until.h"
#include "sandbox/redis_server.h"

namespace freshet::sandbox {

/// Returns once `condition` holds, or throws Error with the log of `server`. An Error from `condition` counts as "not
/// yet": a node may be loading a snapshot, and a sentinel may not listen or have no fresh news of the replica.
inline void await_redis(const RedisServer& server, std::string_view what, const std::function<bool()>& condition,
                        Duration patience = std::chrono::seconds(90)) {
  const auto holds = [&] {
    try {
      return condition();
    } catch (const Error&) {
      return false;
    }
  };
  if (!os::poll_until(holds, patience)) throw Error(fmt::format("Redis did not {}. Its log:\n{}", what, server.log()));
}

}  // namespace freshet::sandbox
