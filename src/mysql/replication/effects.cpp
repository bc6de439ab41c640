#include "mysql/replication/effects.h"

#include <algorithm>

namespace freshet::mysql {
namespace {

using model::Change;

Change unlogged_change(const WatchedTable& table, std::string cause) {
  return {.kind = Change::Kind::unlogged, .relation = table.wanted->relation, .bytes = std::move(cause)};
}

bool is_dropped_with_schema(const Catalog& catalog, const WatchedTable& table, const Statement& statement) {
  return std::ranges::any_of(statement.dropped_schemas, [&](const std::string& schema) {
    return catalog.naming().normal({schema}).schema == table.definition.name.schema;
  });
}

std::set<const WatchedTable*> watched_among(const Catalog& catalog, const std::set<TableName>& names) {
  std::set<const WatchedTable*> tables;
  for (const TableName& name : names) tables.insert(catalog.find(name));
  tables.erase(nullptr);
  return tables;
}

}  // namespace

std::vector<Change> effects_of_definition(const Catalog& catalog, const Statement& statement) {
  if (!statement.understood) return effects_of_doubt(catalog, "may be changed by a statement that is not understood");
  const std::set<const WatchedTable*> replaced = watched_among(catalog, statement.replaced);
  const std::set<const WatchedTable*> redefined = watched_among(catalog, statement.redefined);
  const auto is_redefined = [&redefined](const WatchedTable* table) { return redefined.contains(table); };
  std::vector<Change> changes;
  for (const auto& [id, table] : catalog.tables()) {
    // Even a change of indexes counts: a parent that is unique in both catalogs need not have been so in between.
    if (is_redefined(&table) || is_dropped_with_schema(catalog, table, statement))
      relink_all_below(catalog, table, changes);
    if (!table.ruled) continue;
    if (replaced.contains(&table) || is_dropped_with_schema(catalog, table, statement)) {
      changes.push_back(statement.truncates ? Change{.kind = Change::Kind::truncate, .relation = table.wanted->relation}
                                            : unlogged_change(table, "was changed by DDL"));
    } else if (statement.relinks && std::ranges::any_of(catalog.ancestry(table), is_redefined)) {
      // The catalog may be later than the statement, and no longer show the key by which a cascade then came.
      changes.push_back(unlogged_change(table, "has a foreign key to a table whose keys or names were changed by DDL"));
    }
  }
  return changes;
}

std::vector<Change> effects_of_write(const Catalog& catalog, const Statement& statement,
                                     const RoutineAnalyzer::Reach& reach) {
  std::vector<Change> changes;
  Cascades cascades;
  const auto note = [&](const WatchedTable& table, std::string cause) {
    if (table.ruled) changes.push_back(unlogged_change(table, std::move(cause)));
  };
  // A trigger can also assign to the row that fired it.
  const bool plain = reach.tables.empty() && reach.schemas.empty();
  for (const WatchedTable* table : watched_among(catalog, statement.written)) {
    note(*table, "was written by a statement that was logged as text, not as rows");
    relink_all_below(catalog, *table, changes);
    if (statement.deletes) cascades.follow(catalog, unknown_removal(*table->wanted), changes);
    if (statement.updates) {
      cascades.follow(catalog, unknown_update(*table->wanted, plain ? statement.assigned : std::nullopt), changes);
    }
  }
  std::set<const WatchedTable*> reached = watched_among(catalog, reach.tables);
  for (const auto& [id, table] : catalog.tables()) {
    if (reach.schemas.contains(table.definition.name.schema)) reached.insert(&table);
  }
  for (const WatchedTable* table : reached) {
    note(*table, "may be written by a trigger, a view or a routine of a statement that was logged as text");
    cascades.follow(catalog, unlogged_change(*table, {}), changes);
  }
  return changes;
}

std::vector<Change> effects_of_doubt(const Catalog& catalog, const std::string& cause) {
  std::vector<Change> changes;
  for (const auto& [id, table] : catalog.tables()) {
    if (table.ruled) changes.push_back(unlogged_change(table, cause));
  }
  return changes;
}

}  // namespace freshet::mysql
