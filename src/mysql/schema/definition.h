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
  bool readable = false;   ///< The account may SELECT it.
  bool invisible = false;
  std::string formula;  ///< Of a generated one.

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

struct IndexDefinition {
  std::vector<std::string> columns;      ///< An expression has an empty name.
  std::vector<std::string> expressions;  ///< One for each of `columns`; empty where that has a name.
  bool unique = false;
  bool searchable = true;  ///< A query can find rows by its first column.

  bool operator==(const IndexDefinition&) const = default;
};

struct TableDefinition {
  enum class State { absent, denied, view, table };

  TableName name;
  State state = State::absent;
  std::string
      fault;  ///< Why the server cannot open a table that it has. That counts as absent, as nothing can write it.
  std::vector<ColumnDefinition> columns;
  std::vector<ForeignKey> cascades;  ///< Its foreign keys that can change its rows.
  std::vector<IndexDefinition> indexes;
  std::string engine;
  std::string row_end;     ///< The column that says until when a system-versioned row held.
  std::string partitions;  ///< A digest of how it is partitioned, if it is.
  bool is_sequence = false;
  std::string view;  ///< The statement that makes a view, if the account may see it.

  /// In any case. Null if there is none.
  const ColumnDefinition* column(std::string_view wanted) const;

  /// Whether an index can find rows by that column.
  bool has_index_on(std::string_view wanted) const;

  /// Whether no two rows can have the same values, none of them NULL, in those columns.
  bool is_unique(const std::vector<std::string>& wanted) const;

  /// Takes all but the columns, which it must have, from what SHOW CREATE TABLE gives. Throws FormatError.
  void read_statement(std::string_view create);

  bool operator==(const TableDefinition&) const = default;
};

/// It uses SHOW, since information_schema passes over what is locked, and hides MariaDB's foreign keys from an account
/// that can only read. The session's sql_mode must be empty. Throws as Connection does.
TableDefinition read_definition(Connection& connection, const TableName& name);

}  // namespace freshet::mysql
