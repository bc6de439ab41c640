#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "db/database.h"
#include "db/lookup_rest.h"
#include "mysql/client/connection.h"
#include "mysql/client/prepared.h"
#include "mysql/schema/definition.h"

namespace freshet::mysql {

/// A connection for look-ups, which is opened when it is needed. It is given up when they take too long or find
/// too much: the server limits each statement, but many go at once.
class LookupSession {
 public:
  static constexpr Millis kLongest{5000};
  static constexpr bool kInSnapshot = true;

  /// `control` must outlive this. The server ends a statement after `longest`.
  LookupSession(Connection& control, ConnectOptions connect, Millis longest = kLongest)
      : control_(control), connect_(std::move(connect)), longest_(longest) {}

  /// See Connection::query_each(). No query returns more than `most_rows`, unless it has a LIMIT of its own.
  /// `in_snapshot` says whether a transaction must be open afterwards, or must not.
  std::vector<Result> run(const std::string& sql, std::size_t most_rows, Instant deadline, bool in_snapshot = false);

  void close() { connection_.reset(); }

 private:
  Connection& control_;
  ConnectOptions connect_;
  Millis longest_;
  std::optional<Connection> connection_;
};

/// A rule's `via`. It runs once for each changed row, with many in one round trip, since MariaDB has no LATERAL.
class ViaQuery {
 public:
  /// A `flat` one only joins tables, so it can be executed again.
  ViaQuery(const db::SqlTemplate& via, bool flat) : parameters_(via.parameters()), statement_(via), flat_(flat) {}

  /// Finds out what the query returns, by running it for no rows. If that fails, the last known columns stay.
  void describe(LookupSession& session, const TableDefinition& table);

  const model::LookupResult& result() const { return result_; }

  /// Whether describe() could learn something although the rule's tables have not changed.
  bool in_doubt() const { return in_doubt_; }

  /// See db::Database::lookup().
  std::vector<db::FoundRow> run(LookupSession& session, std::span<const db::Values> arguments);

 private:
  std::string execute(const db::Values& arguments) const;
  void gather(Result& answer, std::size_t asked, std::vector<db::FoundRow>& rows);

  std::vector<std::string> parameters_;
  Prepared statement_;
  bool flat_;
  std::vector<ColumnType> types_;  ///< Of the parameters.
  model::LookupResult result_;
  bool in_doubt_ = false;
  db::LookupRest rest_;
};

}  // namespace freshet::mysql
