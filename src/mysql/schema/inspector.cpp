#include "mysql/schema/inspector.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "mysql/replication/positions.h"

namespace freshet::mysql {
namespace {

void prepare_to_read_definitions(Connection& connection) {
  connection.query(
      "set sql_mode = '', sql_quote_show_create = 1, lock_wait_timeout = 1, sql_select_limit = 18446744073709551615");
}

}  // namespace

Inspector::Inspector(Connection& connection, const ConnectOptions& connect, const rules::Rules& rules)
    : connection_(connection), rules_(rules), session_(connection, connect), ancestor_query_(connection, connect) {
  for (std::size_t rule = 0; rule < rules.size(); ++rule) {
    for (std::size_t index = 0; index < rules[rule].on.size(); ++index) {
      if (rules[rule].on[index].via) vias_.try_emplace({rule, index}, rules[rule].on[index]);
    }
  }
}

void Inspector::refresh(const std::set<TableName>* only) {
  if (!naming_) {
    prepare_to_read_definitions(connection_);
    // What is read here changes only with a restart.
    const Result folding = connection_.query("select @@lower_case_table_names");
    // Only MySQL 9.6 and later have it. Each rows event says for itself whether its cascades are in the log.
    logs_cascades_ =
        connection_.query("show variables like 'innodb_native_foreign_keys'").setting("innodb_native_foreign_keys") ==
        "OFF";
    try {
      const Result status = connection_.query(log_status_statement(connection_));
      only_schemas_ = status.rows.empty() ? "" : status.text(0, 2);
      left_out_schemas_ = status.rows.empty() ? "" : status.text(0, 3);
    } catch (const SqlError& error) {
      // No follower runs without that privilege, and `check` has other things to say as well.
      if (!error.denied()) throw;
    }
    naming_ = {connection_.database(), folding.number(0, 0) != 0};
  }
  std::set<model::RelationId> stale;
  for (const TableName& name : only == nullptr ? std::set<TableName>() : *only) {
    const WatchedTable* table = catalog_->find(name);
    if (table == nullptr) continue;
    stale.insert(table->id);
    // A foreign key follows the new names of its parent.
    for (const CascadeEdge& link : table->links) stale.insert(link.child);
  }
  auto catalog = std::make_shared<const Catalog>(rules_, *naming_, logs_cascades_, [&](const TableName& name) {
    const WatchedTable* known = only == nullptr ? nullptr : catalog_->find(name);
    return known == nullptr || stale.contains(known->id) ? read_definition(connection_, name) : known->definition;
  });
  const bool changed = !catalog_ || !catalog_->has_same_definitions(*catalog);
  if (changed) catalog_ = std::move(catalog);
  describe(changed);
}

std::function<db::SchemaPoll(Connection&)> Inspector::change_detector() const {
  return [known = catalog_](Connection& connection) {
    prepare_to_read_definitions(connection);
    try {
      for (const auto& [id, table] : known->tables()) {
        if (read_definition(connection, table.definition.name) != table.definition) return db::SchemaPoll::changed;
      }
    } catch (const SqlError& error) {
      if (!error.timed_out()) throw;
      return db::SchemaPoll::blocked;
    }
    return db::SchemaPoll::same;
  };
}

void Inspector::review_lookups() {
  describe(false);
}

void Inspector::describe(bool all) {
  if (!all && std::ranges::none_of(vias_, [](const auto& entry) { return entry.second.in_doubt(); })) return;
  db::Schema schema{.announced = true};
  for (auto& [id, via] : vias_) {
    if (all || via.in_doubt())
      via.describe(session_, catalog_->of_rule(rules_[id.rule].on[id.dependency].table).definition);
    schema.lookups[id] = via.result();
  }
  for (const rules::Rule& rule : rules_) {
    for (const db::Dependency& dependency : rule.on) {
      if (schema.tables.contains(dependency.table)) continue;
      const WatchedTable& watched = catalog_->of_rule(dependency.table);
      schema.tables[dependency.table] = make_table(watched);
      schema.logged.insert(watched.id);
    }
  }
  for (const auto& [table, lineage] : catalog_->lineages().by_table) {
    for (const auto& [entry, places] : lineage.entries)
      schema.lineages[entry] = lineage.describe(*catalog_, table, entry);
  }
  if (!schema_ || *schema_ != schema) schema_ = std::make_shared<const db::Schema>(std::move(schema));
}

model::Table Inspector::make_table(const WatchedTable& watched) const {
  model::Table table;
  if (watched.definition.state != TableDefinition::State::table) return table;
  table.sql_name = watched.definition.name.sql();
  for (const ColumnDefinition& column : watched.definition.columns)
    table.columns.push_back({column.name, column.type.shape(), column.type.folds()});
  table.members[watched.id] = catalog_->fingerprint(watched);
  for (const WatchedTable* member : catalog_->ancestry(watched)) {
    if (table.blind.empty()) table.blind = not_in_log(member->definition);
  }
  return table;
}

std::string Inspector::not_in_log(const TableDefinition& table) const {
  const std::string name = quoted(table.name.text());
  if (table.state == TableDefinition::State::denied) {
    return fmt::format("changes can cascade to it from {}, which the account may not read", name);
  }
  const auto lists_it = [&](const std::string& list) {
    return std::ranges::any_of(split(list, ','), [&](std::string_view schema) {
      return naming_->normal({std::string(schema)}).schema == table.name.schema;
    });
  };
  if (only_schemas_.empty() ? lists_it(left_out_schemas_) : !lists_it(only_schemas_)) {
    return fmt::format("binlog_do_db or binlog_ignore_db keeps {} out of the binlog", name);
  }
  for (const std::string_view engine : {"connect", "federated", "mrg_myisam", "spider", "performance_schema"}) {
    if (folded(table.engine) == engine)
      return fmt::format("the {} engine keeps the rows of {} elsewhere", table.engine, name);
  }
  return {};
}

}  // namespace freshet::mysql
