#pragma once

#include <string>

#include "db/load_limit.h"
#include "db/load_servers.h"
#include "postgres/client/connection.h"

namespace freshet::postgres {

/// A connection for the application's read-only queries. Calls throw Error. Not thread-safe.
class LoadSession {
 public:
  LoadSession(const std::string& url, bool standby, Instant deadline);

  /// Has the server end any statement that runs past `deadline`.
  void limit_statements(Instant deadline);

  /// Each run has a snapshot of its own.
  db::Loaded load(const db::LoadQuery& query, Instant deadline);

  Connection& connection() { return connection_; }

  /// See Pool.
  bool is_bloated() const { return is_bloated_; }

 private:
  std::vector<std::optional<Result>> run_each(const db::LoadQuery& query);

  Connection connection_;
  db::LoadLimit limit_;
  bool is_bloated_ = false;
  std::string search_path_;  ///< Empty while it is the role's own.
};

}  // namespace freshet::postgres
