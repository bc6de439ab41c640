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

/// How the server resolves a table's name.
struct Naming {
  std::string default_schema;
  bool folds_case = false;  ///< lower_case_table_names.

  TableName normal(const TableName& name) const { return folds_case ? name.in_lower_case() : name; }
  TableName of_rule(std::string_view table) const { return normal(TableName::parse(table, default_schema)); }

  /// The shortest way in which a rule can name a table. `name` must be normal().
  std::string in_rule(const TableName& name) const;
};

}  // namespace freshet::mysql
