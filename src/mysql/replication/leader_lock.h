#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "mysql/client/connection.h"

namespace freshet::mysql {

// The leading follower holds a named lock, for as long as its session lasts. `name` is the follower's.

/// The lock, its session, and a thread that keeps that from being idle. So the server takes the lock from a follower
/// that is paused or cut off, and not from one that is busy or waits for Redis.
class LeaderLock {
 public:
  /// Throws LogBusy.
  LeaderLock(const ConnectOptions& connect, const std::string& name);

  /// Throws ConnectionError once the session is known to be lost.
  void require_held() const;

 private:
  void keep(const std::stop_token& stop);

  Connection connection_;
  mutable std::mutex mutex_;
  std::string loss_;
  std::jthread thread_;
};

bool has_leader(Connection& connection, const std::string& name);

/// Where the leader connects from, which is empty if the account may not see that. Nothing if there is no leader.
/// Throws ConfigError if the follower of another database has the name.
std::optional<std::string> find_leader(Connection& connection, const std::string& name);

}  // namespace freshet::mysql
