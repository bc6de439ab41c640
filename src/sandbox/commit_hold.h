#pragma once

#include <string>
#include <vector>

#include "mysql/client/connection.h"
#include "postgres/client/connection.h"
#include "sandbox/mysql_server.h"
#include "sandbox/postgres_server.h"

namespace freshet::sandbox {

// Both keep a commit in the log but invisible to other sessions, by having it wait for a replica that does not exist.
// Failures throw Error. Not thread-safe.

/// Holds the commits of sessions that set synchronous_commit = on. The server must have been started with kSettings.
class StandbyWait {
 public:
  static inline const std::vector<std::string> kSettings{"synchronous_standby_names=absent",
                                                         "synchronous_commit=local"};

  explicit StandbyWait(const PostgresServer& server) : connection_({.url = server.url()}) {}

  bool is_holding();

  /// Lets the commits that are waiting now succeed.
  void release();

 private:
  postgres::Connection connection_;
};

/// Holds every commit from hold() to release(). The server must have been started with server_arguments().
class SemiSyncWait {
 public:
  static std::vector<std::string> server_arguments(mysql::Flavour flavour);

  explicit SemiSyncWait(const MysqlServer& server);

  void hold();
  bool is_holding();
  void release();

 private:
  mysql::Connection connection_;
  std::string prefix_;  ///< Of the settings' names.
};

}  // namespace freshet::sandbox
