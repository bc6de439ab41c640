#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "mysql/client/connection.h"
#include "sandbox/mysql_server.h"

namespace freshet::sandbox {

/// A throwaway read-only server that replicates all that `primary` has logged since its start. `primary` must outlive
/// it. Failures throw Error. Not thread-safe.
class MysqlReplica {
 public:
  /// Returns once it has caught up. `options` must have the primary's flavour and GTID mode.
  MysqlReplica(const MysqlServer& primary, MysqlOptions options);

  std::uint16_t port() const { return server_.port(); }
  std::string url(std::string_view database) const { return server_.url(database); }

  /// Returns once it has applied all that the primary had logged before the call.
  void catch_up();

  void pause(bool paused) { root_.query(paused ? "stop replica sql_thread" : "start replica sql_thread"); }

  /// What it has not applied is lost.
  void promote() { root_.query("stop replica; reset replica all; set global read_only = 0"); }

 private:
  const MysqlServer& primary_;
  MysqlServer server_;
  mysql::Connection root_;
};

}  // namespace freshet::sandbox
