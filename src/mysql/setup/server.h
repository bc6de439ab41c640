#pragma once

#include <string>
#include <vector>

#include "mysql/client/connection.h"
#include "mysql/schema/table_name.h"

namespace freshet::mysql {

/// The settings that matter to a follower.
struct ServerFacts {
  std::string account;  ///< Quoted as GRANT needs.
  Result variables;

  /// MySQL without GTIDs cannot say, while it is busy, whether a commit is visible. See HeartbeatWriter.
  bool needs_marker = false;
};

ServerFacts read_server_facts(Connection& connection);

/// A message, with its fix, for each setting or privilege without which no follower should run.
/// `connect` is what `connection` was made from.
std::vector<std::string> server_problems(const ConnectOptions& connect, Connection& connection,
                                         const ServerFacts& facts);

/// The same for what makes a follower sweep or purge more than it has to.
std::vector<std::string> server_warnings(Connection& connection, const ServerFacts& facts);

/// The statement that gives `privileges` on a table, or with no `table`, on all of a schema.
std::string grant_statement(std::string_view privileges, const TableName& table, const ServerFacts& facts);

}  // namespace freshet::mysql
