#include "write_behind/constraints.h"

#include <vector>

#include "base/text.h"

namespace freshet::write_behind {

Constraints Constraints::read(db::WriteSession& session, db::Dialect dialect, Instant deadline) {
  // Each row has a table and its parent, or no parent for a table with several unique keys.
  static const db::SqlTemplate on_postgres(
      "select child.relname, parent.relname from pg_catalog.pg_constraint "
      "join pg_catalog.pg_class child on child.oid = conrelid "
      "join pg_catalog.pg_class parent on parent.oid = confrelid "
      "union select relname, null from pg_catalog.pg_index join pg_catalog.pg_class c on c.oid = indrelid "
      "where indisunique or indisexclusion group by c.oid, relname having count(*) > 1",
      db::Dialect::postgres);
  static const db::SqlTemplate on_mysql(
      "select table_name, referenced_table_name from information_schema.key_column_usage "
      "where table_schema = database() group by table_name, referenced_table_name "
      "having referenced_table_name is not null or count(distinct constraint_name) > 1",
      db::Dialect::mysql);
  const db::Write query{dialect == db::Dialect::mysql ? &on_mysql : &on_postgres};
  const db::LoadedRows rows = session.begin({&query, 1}, deadline).front().rows;
  session.commit();
  Constraints constraints;
  for (const db::Values& row : rows) {
    if (row[1]) {
      constraints.parents_.emplace(lower_case(row[0].value()), lower_case(*row[1]));
    } else {
      constraints.with_second_unique_key_.insert(lower_case(row[0].value()));
    }
  }
  return constraints;
}

Footprint Constraints::widen(Footprint footprint) const {
  std::vector<std::string> unvisited(footprint.tables.begin(), footprint.tables.end());
  while (!unvisited.empty()) {
    auto [link, end] = parents_.equal_range(unvisited.back());
    unvisited.pop_back();
    for (; link != end; ++link) {
      if (footprint.parents.insert(link->second).second) unvisited.push_back(link->second);
    }
  }
  for (const std::string& table : footprint.tables) {
    if (!footprint.absorbs_conflicts || !with_second_unique_key_.contains(table)) continue;
    footprint.row.reset();
    footprint.values.clear();
  }
  return footprint;
}

}  // namespace freshet::write_behind
