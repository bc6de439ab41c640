#include "write_behind/foreign_keys.h"

#include <vector>

#include "base/text.h"

namespace freshet::write_behind {

ForeignKeys ForeignKeys::read(db::WriteSession& session, db::Dialect dialect, Instant deadline) {
  static const db::SqlTemplate on_postgres(
      "select distinct child.relname, parent.relname from pg_catalog.pg_constraint "
      "join pg_catalog.pg_class child on child.oid = conrelid "
      "join pg_catalog.pg_class parent on parent.oid = confrelid",
      db::Dialect::postgres);
  static const db::SqlTemplate on_mysql(
      "select distinct table_name, referenced_table_name from information_schema.key_column_usage "
      "where table_schema = database() and referenced_table_name is not null",
      db::Dialect::mysql);
  const db::Write query{dialect == db::Dialect::mysql ? &on_mysql : &on_postgres};
  const db::LoadedRows rows = session.begin({&query, 1}, deadline).front().rows;
  session.commit();
  ForeignKeys keys;
  for (const db::Values& row : rows) keys.parents_.emplace(lower_case(row[0].value()), lower_case(row[1].value()));
  return keys;
}

std::set<std::string> ForeignKeys::parents_of(const std::set<std::string>& tables) const {
  std::set<std::string> found;
  std::vector<std::string> unvisited(tables.begin(), tables.end());
  while (!unvisited.empty()) {
    auto [link, end] = parents_.equal_range(unvisited.back());
    unvisited.pop_back();
    for (; link != end; ++link) {
      if (found.insert(link->second).second) unvisited.push_back(link->second);
    }
  }
  return found;
}

}  // namespace freshet::write_behind
