#pragma once

#include <optional>
#include <string>

#include "db/load_limit.h"
#include "db/load_servers.h"
#include "mysql/client/connection.h"

namespace freshet::mysql {

/// A connection for the application's read-only queries. Calls throw Error. Not thread-safe.
class LoadSession {
 public:
  LoadSession(const std::string& url, bool replica, Instant deadline);

  /// Each run has a snapshot of its own. The server ends it at `deadline`.
  db::Loaded load(const db::LoadQuery& query, Instant deadline);

  Connection& connection() { return connection_; }

  /// See Pool.
  bool is_bloated() const { return is_bloated_; }

 private:
  Connection connection_;
  db::LoadLimit limit_;
  bool is_bloated_ = false;
  std::optional<std::string> sql_mode_;  ///< Nothing while it is the one that the session began with.
};

}  // namespace freshet::mysql
