#pragma once

#include <string>
#include <vector>

#include "postgres/connection.h"

namespace freshet::postgres {

/// A connection for the application's read-only queries. The server ends each query at its deadline: one that the
/// client merely hung up on would keep its backend, and a locked table would soon use up max_connections.
/// Calls throw Error. Not thread-safe.
class LoadSession {
 public:
  explicit LoadSession(const ConnectOptions& options);

  /// Has the server end any statement that runs past `deadline`.
  void limit_statements(Instant deadline);

  /// Runs one statement in a snapshot of its own.
  Result load(const std::string& sql, const std::vector<std::string>& parameters, Instant deadline);

  Connection& connection() { return connection_; }

 private:
  Connection connection_;
  Millis statement_timeout_{0};
};

}  // namespace freshet::postgres
