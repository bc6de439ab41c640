#pragma once

#include <memory>
#include <string>

#include "sandbox/redis_server.h"

namespace freshet::sandbox {

/// A throwaway Redis primary, its replica, and a sentinel that knows them as "mymaster", on free loopback ports.
/// Failures throw Error. Not thread-safe.
class RedisSentinel {
 public:
  /// Returns once the sentinel could fail over.
  RedisSentinel();

  /// redis+sentinel://127.0.0.1:PORT/mymaster/0
  std::string url(int database = 0) const;

  RedisServer& primary() { return *primary_; }
  RedisServer& replica() { return *replica_; }
  RedisServer& sentinel() { return *sentinel_; }

  /// SENTINEL FAILOVER. Returns once the sentinel names the new primary. The old one, now replica(), takes writes
  /// for a moment more, and they are lost.
  void fail_over();

  /// Kills the primary, and returns once the sentinel names the new one. The dead server is then replica().
  void kill_and_fail_over();

  /// Starts the server that kill_and_fail_over() killed, and does await_replica().
  void rejoin();

  /// Returns once replica() has caught up with primary(), and the sentinel could fail over again.
  void await_replica();

 private:
  void await_new_primary();

  std::unique_ptr<RedisServer> primary_;
  std::unique_ptr<RedisServer> replica_;
  std::unique_ptr<RedisServer> sentinel_;
};

}  // namespace freshet::sandbox
