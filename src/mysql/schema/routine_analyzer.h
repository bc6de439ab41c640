#pragma once

#include <map>
#include <set>
#include <string>

#include "mysql/client/connection.h"
#include "mysql/replication/statement.h"
#include "mysql/schema/catalog.h"

namespace freshet::mysql {

/// Whether the account can see all of a schema's triggers, and all of its routines. Roles are not looked into.
struct RoutineAccess {
  bool triggers = false;
  bool routines = false;
};

RoutineAccess read_routine_access(Connection& connection, const std::string& schema);

/// Finds what a write that was logged as text may have changed through triggers, views and stored routines. It takes
/// each name in their bodies for a table that they write. Throws as Connection does. Not thread-safe.
class RoutineAnalyzer {
 public:
  struct Reach {
    std::set<TableName> tables;
    std::set<std::string> schemas;  ///< Any of their tables, by way of something that the account cannot see.
  };

  /// `connection` must outlive this.
  explicit RoutineAnalyzer(Connection& connection) : connection_(connection) {}

  /// What it reaches beyond the tables that it writes itself.
  Reach reach(const Statement& statement, const Naming& naming);

  /// Whether `statement`, which was logged at `offset`, may have removed a program that an earlier write used, and did
  /// so before the server was asked about that write.
  bool may_have_hidden_one(const Statement& statement, model::Offset offset, const Naming& naming);

  void forget() { schemas_.clear(); }

 private:
  /// By a name in lower case. A body that cannot be seen is empty.
  using Bodies = std::multimap<std::string, std::string>;

  struct Schema {
    RoutineAccess access;
    Bodies triggers;  ///< By their tables.
    Bodies views;
    Bodies routines;
  };

  enum class Use { written, called, read };

  std::set<TableName> names_behind(const TableName& name, Use use, Reach& reach);
  const Schema& schema(const std::string& name);

  Connection& connection_;
  std::map<std::string, Schema> schemas_;
  model::Offset read_at_ = 0;  ///< The end of the log when the server was last asked.
  std::set<TableName> asked_;  ///< The tables whose triggers have been looked for.
};

}  // namespace freshet::mysql
