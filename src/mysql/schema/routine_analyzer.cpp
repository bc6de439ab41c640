#include "mysql/schema/routine_analyzer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "mysql/client/syntax.h"
#include "mysql/replication/positions.h"

namespace freshet::mysql {
namespace {

// Aliases are taken for schemas and tables, so there can be any number of them.
constexpr std::size_t kMostNames = 10'000;

}  // namespace

RoutineAccess read_routine_access(Connection& connection, const std::string& schema) {
  const Result held = connection.query(fmt::format(
      "select privilege_type, 1 from information_schema.user_privileges where grantee = {0} union all"
      " select privilege_type, 0 from information_schema.schema_privileges where grantee = {0}"
      " and cast({1} as binary) like cast(table_schema as binary)",
      "concat('''', left(current_user(), char_length(current_user()) - locate('@', reverse(current_user()))), '''@''',"
      " substring_index(current_user(), '@', -1), '''')",
      text_literal(schema)));
  RoutineAccess access;
  for (std::size_t row = 0; row < held.rows.size(); ++row) {
    const std::string privilege = held.text(row, 0);
    access.triggers |= privilege == "TRIGGER";
    access.routines |=
        privilege == "EXECUTE" || privilege == "SHOW_ROUTINE" || (privilege == "SELECT" && held.number(row, 1) == 1);
  }
  return access;
}

const RoutineAnalyzer::Schema& RoutineAnalyzer::schema(const std::string& name) {
  if (const auto known = schemas_.find(name); known != schemas_.end()) return known->second;
  if (schemas_.size() > kMostNames) forget();
  const std::vector<Result> found = connection_.query_each(fmt::format(
      "select event_object_table, action_statement from information_schema.triggers where event_object_schema = {0};"
      "select table_name, view_definition from information_schema.views where table_schema = {0};"
      "select routine_name, routine_definition from information_schema.routines where routine_schema = {0}; {1}",
      text_literal(name), log_status_statement(connection_)));
  Schema read{.access = read_routine_access(connection_, name)};
  for (std::size_t kind = 0; kind < 3; ++kind) {
    for (std::size_t row = 0; row < found[kind].rows.size(); ++row) {
      (kind == 0   ? read.triggers
       : kind == 1 ? read.views
                   : read.routines)
          .emplace(folded(found[kind].text(row, 0)), found[kind].text(row, 1));
    }
  }
  read_at_ = log_end(found[3]);
  return schemas_[name] = std::move(read);
}

std::set<TableName> RoutineAnalyzer::names_behind(const TableName& name, Use use, Reach& reach) {
  const Schema& programs = schema(name.schema);
  bool hidden = (use == Use::written && !programs.access.triggers) || (use == Use::called && !programs.access.routines);
  std::set<TableName> names;
  const auto read = [&](const Bodies& bodies) {
    const auto [first, last] = bodies.equal_range(folded(name.table));
    for (auto body = first; body != last; ++body) {
      hidden |= body->second.empty();
      try {
        names.merge(names_in(body->second, name.schema));
      } catch (const FormatError&) {
        // MariaDB shows a trigger's strings without their escapes.
        hidden = true;
      }
    }
  };
  read(use == Use::called ? programs.routines : programs.views);
  if (use == Use::written) read(programs.triggers);
  if (hidden) reach.schemas.insert(name.schema);
  return names;
}

RoutineAnalyzer::Reach RoutineAnalyzer::reach(const Statement& statement, const Naming& naming) {
  Reach reach;
  std::set<std::pair<TableName, Use>> seen;
  std::vector<std::pair<TableName, Use>> pending;
  const auto visit = [&](const std::set<TableName>& names, Use use) {
    for (const TableName& name : names) {
      if (!name.schema.empty() && seen.emplace(naming.normal(name), use).second)
        pending.emplace_back(naming.normal(name), use);
    }
  };
  visit(statement.written, Use::written);
  visit(statement.called, Use::called);
  visit(statement.read, Use::read);
  while (!pending.empty()) {
    const auto [name, use] = std::move(pending.back());
    pending.pop_back();
    if (use != Use::called && asked_.size() <= kMostNames) asked_.insert(name);
    const std::set<TableName> behind = names_behind(name, use, reach);
    visit(behind, Use::called);
    visit(behind, use == Use::read ? Use::read : Use::written);
    if (use != Use::read) reach.tables.insert(behind.begin(), behind.end());
  }
  return reach;
}

bool RoutineAnalyzer::may_have_hidden_one(const Statement& statement, model::Offset offset, const Naming& naming) {
  if (offset >= read_at_) {
    asked_.clear();
    return false;
  }
  // A table takes its triggers with it.
  const auto was_asked = [&](const TableName& name) {
    return asked_.size() > kMostNames || asked_.contains(naming.normal(name));
  };
  return statement.drops_program || !statement.dropped_schemas.empty() ||
         (statement.removes_tables && std::ranges::any_of(statement.replaced, was_asked));
}

}  // namespace freshet::mysql
