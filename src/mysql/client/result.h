#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "db/load_servers.h"
#include "db/statement_error.h"
#include "mysql/client/error_packet.h"
#include "mysql/schema/column_type.h"

namespace freshet::mysql {

/// The server refused a statement. The connection is still usable.
class SqlError : public db::StatementError {
 public:
  SqlError(const std::string& message, unsigned code) : StatementError(message, plain(message, code)), code_(code) {}

  unsigned code() const { return code_; }

  /// The account lacks a privilege: on the database, the table, a column, or of its own.
  bool denied() const { return code_ == 1044 || code_ == 1142 || code_ == 1143 || code_ == 1227 || code_ == 1045; }

  /// There is no such database or table.
  bool missing() const { return code_ == 1049 || code_ == 1146 || code_ == 1102 || code_ == 1103 || code_ == 1932; }

  /// The whole server refuses writes.
  bool read_only() const { return code_ == 1290 || code_ == 1836; }

  /// MySQL does not wait for a lock to show a table's columns.
  bool in_ddl() const { return code_ == 1684; }

  /// A lock or the statement took too long, or there was a deadlock: the same statement may work later.
  bool timed_out() const { return in_ddl() || code_ == 1205 || code_ == kDeadlock || code_ == 1969 || code_ == 3024; }

 private:
  static std::string plain(const std::string& message, unsigned code) {
    // These name only databases, tables, columns, routines, views and accounts.
    constexpr auto kOfNames = std::to_array<unsigned>({1044, 1049, 1052, 1054, 1142, 1143, 1146, 1305, 1356, 1370});
    if (code == kSignalled) return kRaised;
    return std::ranges::count(kOfNames, code) > 0 ? message : before_values(message);
  }

  unsigned code_;
};

/// The rows of one statement, as text. Accessors throw FormatError for a place that does not exist.
struct Result {
  struct Column {
    std::string name;
    ColumnType type;  ///< Only its family and whether it is ZEROFILL.
    db::LoadedColumn::Kind kind = db::LoadedColumn::Kind::text;
  };

  std::vector<Column> columns;
  std::vector<db::Values> rows;
  std::uint64_t changed = 0;  ///< By a statement that returns no rows.

  /// Empty for NULL.
  std::string text(std::size_t row, std::size_t column) const;

  /// Zero for NULL.
  std::uint64_t number(std::size_t row, std::size_t column) const;

  /// The index of the first of `names` that is a column's.
  std::size_t column(std::initializer_list<std::string_view> names) const;

  /// What SHOW STATUS or SHOW VARIABLES has for `name`, which is in lower case; empty if it has nothing.
  std::string setting(std::string_view name) const;
};

}  // namespace freshet::mysql
