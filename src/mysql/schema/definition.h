#pragma once

#include <string>
#include <vector>

#include "mysql/client/connection.h"
#include "mysql/schema/column_type.h"
#include "mysql/schema/table_name.h"

namespace freshet::mysql {

struct ColumnDefinition {
  std::string name;
  ColumnType type;
  std::string spelling;    ///< Of its type and collation.
  bool automatic = false;  ///< It is generated, or has ON UPDATE.
  bool in_key = false;     ///< The primary key, else a unique one that stands in for it.

  bool operator==(const ColumnDefinition&) const = default;
};

struct ForeignKey {
  enum class Action { none, cascade, set_null };

  std::vector<std::string> columns;
  TableName parent;
  std::vector<std::string> parent_columns;
  Action on_delete = Action::none;
  Action on_update = Action::none;

  bool operator==(const ForeignKey&) const = default;
};

struct TableDefinition {
  enum class State { absent, denied, view, table };

  TableName name;
  State state = State::absent;
  std::string
      fault;  ///< Why the server cannot open a table that it has. That counts as absent, as nothing can write it.
  std::vector<ColumnDefinition> columns;
  std::vector<ForeignKey> cascades;  ///< Its foreign keys that can change its rows.
  std::string engine;
  std::string row_end;  ///< The column that says until when a system-versioned row held.

  /// In any case. Null if there is none.
  const ColumnDefinition* column(std::string_view wanted) const;

  /// Takes all but the columns from what SHOW CREATE TABLE gives. Throws FormatError.
  void read_statement(std::string_view create);

  bool operator==(const TableDefinition&) const = default;
};

/// It uses SHOW, since information_schema passes over what is locked, and hides MariaDB's foreign keys from an account
/// that can only read. The session's sql_mode must be empty. Throws as Connection does.
TableDefinition read_definition(Connection& connection, const TableName& name);

}  // namespace freshet::mysql
