#pragma once

#include <cstdint>
#include <span>

#include "redis/resp/resp.h"

namespace freshet::redis {

/// What would keep a server's data if its process died.
struct Durability {
  bool has_aof = false;
  std::uint32_t replicas = 0;  ///< Those that are connected, and past their first copy.
  bool had_replica = false;    ///< It has had one lately, or has been one.

  /// Adds the commands that ask one server, and reads their replies.
  static void add_questions(Pipeline& pipeline);
  static Durability read(std::span<const Reply> replies);
};

}  // namespace freshet::redis
