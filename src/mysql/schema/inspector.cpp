#include "mysql/schema/inspector.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "mysql/replication/positions.h"
#include "rules/mapping/binding.h"

namespace freshet::mysql {

using analysis::ObjectName;

Inspector::Inspector(Connection& connection, const ConnectOptions& connect, const rules::Rules& rules)
    : connection_(connection),
      rules_(rules),
      session_(connection, connect),
      ancestor_query_(connection, connect),
      analyses_(connect),
      derived_(rules) {}

void Inspector::read_settings() {
  prepare_to_read_objects(connection_);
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

void Inspector::refresh() {
  if (!naming_) read_settings();
  read([](const ObjectName&) { return true; });
}

void Inspector::refresh_after(const Statement& statement) {
  if (!statement.understood || !statement.dropped_schemas.empty()) return refresh();
  std::set<TableName> stale;
  for (const auto object : objects_named_by(statement)) {
    stale.insert(object->first.name);
    const WatchedTable* table = catalog()->find(object->first.name);
    if (table == nullptr) continue;
    // A foreign key follows the new names of its parent.
    for (const CascadeEdge& link : table->links) stale.insert(catalog()->at(link.child).definition.name);
  }
  stale.merge(analyses_.views_around(stale));
  read([&stale](const ObjectName& name) { return stale.contains(name.name); });
}

void Inspector::refresh_shapes() {
  if (!naming_) read_settings();
  read([](const ObjectName&) { return false; });
}

void Inspector::review_queries() {
  const auto is_in_doubt = [](const auto& entry) { return entry.second->in_doubt(); };
  if (analyses_.in_doubt() || std::ranges::any_of(vias_, is_in_doubt)) read([](const ObjectName&) { return false; });
}

void Inspector::read(const ObjectReader::IsStale& is_stale) {
  ObjectReader reader(connection_, *naming_, objects_, is_stale);
  QueryAnalyses::Round round(analyses_, reader, *naming_);
  derived_.update(
      [&round](const rules::Rule& rule, const rules::RuleQuery& query) { return round.analyse(rule, *query.sql); },
      {.dialect = db::Dialect::mysql,
       .resolve = [this](const std::string& table) { return naming_->in_rule(naming_->of_rule(table)); },
       .default_schema = naming_->normal({naming_->default_schema}).schema});
  round.forget_others();
  auto next = std::make_shared<const Catalog>(
      rules_, derived_.derivations(), *naming_, logs_cascades_,
      [&reader](const TableName& name) { return reader.get({ObjectName::Kind::definition, name})->definition; });
  objects_ = std::move(reader).take();
  const auto has_same_entries = [](const auto& one, const auto& other) {
    return one.first == other.first && one.second.on == other.second.on;
  };
  const bool stands = catalog() && catalog()->has_same_definitions(*next) &&
                      std::ranges::equal(schema()->derivations, derived_.derivations(), has_same_entries);
  describe(stands ? catalog() : next);
}

std::vector<ObjectMap::const_iterator> Inspector::objects_named_by(const Statement& statement) const {
  std::vector<ObjectMap::const_iterator> found;
  for (const TableName& name : statement.redefined) {
    if (const auto object = objects_.find({ObjectName::Kind::definition, naming_->normal(name)});
        object != objects_.end())
      found.push_back(object);
  }
  for (const TableName& name : statement.routines) {
    const std::string schema = naming_->normal(name).schema;
    for (auto object = objects_.begin(); object != objects_.end(); ++object) {
      const auto& [kind, known] = object->first;
      // To the server, routines' names are the same whatever their accents.
      if ((kind == ObjectName::Kind::function || kind == ObjectName::Kind::procedure) && known.schema == schema &&
          (known.table == folded(name.table) || !is_ascii(known.table + name.table))) {
        found.push_back(object);
      }
    }
  }
  if (statement.understood && statement.dropped_schemas.empty()) return found;
  for (auto object = objects_.begin(); object != objects_.end(); ++object) {
    const auto holds_it = [&](const std::string& schema) {
      return naming_->normal({schema}).schema == object->first.name.schema;
    };
    if (!statement.understood || std::ranges::any_of(statement.dropped_schemas, holds_it)) found.push_back(object);
  }
  return found;
}

bool Inspector::is_touched_by(const Statement& statement) const {
  return !statement.understood || !objects_named_by(statement).empty();
}

std::vector<std::string> Inspector::redefined_by(const Statement& statement) const {
  std::vector<std::string> names;
  const bool replaces = statement.drops_program || statement.removes_tables || !statement.understood ||
                        !statement.dropped_schemas.empty();
  for (const auto object : objects_named_by(statement)) {
    const bool is_program =
        object->second->is_routine || object->second->definition.state == TableDefinition::State::view;
    if (replaces && is_program) names.push_back(object->first.text());
  }
  return names;
}

std::function<db::SchemaPoll(Connection&)> Inspector::change_detector() const {
  return [known = objects_, naming = *naming_](Connection& connection) {
    prepare_to_read_objects(connection);
    ObjectReader reader(connection, naming, known, [](const ObjectName&) { return true; });
    try {
      for (const auto& [name, object] : known) {
        if (reader.get(name) != object) return db::SchemaPoll::changed;
      }
    } catch (const SqlError& error) {
      if (!error.timed_out()) throw;
      return db::SchemaPoll::blocked;
    }
    return db::SchemaPoll::same;
  };
}

void Inspector::describe(std::shared_ptr<const Catalog> catalog) {
  Inspection next{.catalog = std::move(catalog)};
  db::Schema described{.derivations = derived_.derivations(), .announced = true};
  describe_vias(next, described);
  for (const std::string& name : derived_.tables()) {
    const WatchedTable& watched = next.catalog->of_rule(name);
    described.tables[name] = make_table(*next.catalog, watched);
    described.logged.insert(watched.id);
  }
  for (const auto& [table, lineage] : next.catalog->lineages().by_table) {
    for (const auto& [entry, places] : lineage.entries)
      described.lineages[entry] = lineage.describe(*next.catalog, table, entry);
  }
  next.schema = schema();
  if (!next.schema || *next.schema != described) next.schema = std::make_shared<const db::Schema>(std::move(described));
  inspection_ = std::make_shared<const Inspection>(std::move(next));
}

void Inspector::describe_vias(Inspection& next, db::Schema& schema) {
  decltype(vias_) used;
  for (std::size_t rule = 0; rule < rules_.size(); ++rule) {
    const std::vector<db::Dependency>& entries = dependencies(rules_, schema.derivations, rule);
    for (std::size_t index = 0; index < entries.size(); ++index) {
      const db::Dependency& entry = entries[index];
      if (!entry.via) continue;
      const auto [place, is_first] = used.try_emplace({entry.table, entry.via->text()});
      std::shared_ptr<ViaQuery>& via = place->second;
      if (const auto known = vias_.find(place->first); is_first && known != vias_.end()) via = known->second;
      if (is_first && (!via || via->in_doubt() || next.catalog != catalog())) {
        // An earlier Inspection keeps the columns that its schema has.
        via = via ? std::make_shared<ViaQuery>(*via) : std::make_shared<ViaQuery>(*entry.via, entry.derived);
        via->describe(session_, next.catalog->of_rule(entry.table).definition);
      }
      next.vias[{rule, index}] = via;
      schema.lookups[{rule, index}] = via->result();
    }
  }
  vias_ = std::move(used);
}

model::Table Inspector::make_table(const Catalog& catalog, const WatchedTable& watched) const {
  model::Table table;
  if (watched.definition.state != TableDefinition::State::table) return table;
  table.sql_name = watched.definition.name.sql();
  for (const ColumnDefinition& column : watched.definition.columns)
    table.columns.push_back({column.name, column.type.shape(), column.type.folds()});
  table.members[watched.id] = catalog.fingerprint(watched);
  table.frames[watched.id] = catalog.frame(watched);
  for (const WatchedTable* member : catalog.ancestry(watched)) {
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
  return analysis::why_rows_are_elsewhere(table);
}

}  // namespace freshet::mysql
