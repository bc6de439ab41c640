#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace freshet::mysql {

/// `name` in lower case, by Unicode's rules.
std::string folded(std::string_view name);

/// Also names a view or a stored routine.
struct TableName {
  std::string schema;
  std::string table;

  /// Reads a rule's "table" or "schema.table". Either part may be in backticks.
  static TableName parse(std::string_view text, std::string_view default_schema);

  /// For messages.
  std::string text() const { return schema + "." + table; }

  /// Quoted, for a statement.
  std::string sql() const;

  TableName in_lower_case() const { return {folded(schema), folded(table)}; }

  auto operator<=>(const TableName&) const = default;
};

}  // namespace freshet::mysql
