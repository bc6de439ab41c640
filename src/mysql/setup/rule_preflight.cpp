#include "mysql/setup/rule_preflight.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "mysql/client/prepared.h"
#include "mysql/replication/cascades.h"
#include "mysql/replication/statement.h"
#include "mysql/schema/tables.h"
#include "rules/mapping/binding.h"
#include "rules/mapping/mapper.h"

namespace freshet::mysql {
namespace {

using State = TableDefinition::State;

const std::vector<db::Dependency>& entries_of_rule(const Inspector& inspector, std::size_t rule) {
  return dependencies(inspector.rules(), inspector.schema()->derivations, rule);
}

/// The first entry that is followed for each table.
std::vector<const db::Dependency*> distinct_dependencies(const Inspector& inspector) {
  std::set<std::string_view> seen;
  std::vector<const db::Dependency*> first;
  for (std::size_t rule = 0; rule < inspector.rules().size(); ++rule) {
    for (const db::Dependency& dependency : entries_of_rule(inspector, rule)) {
      if (seen.insert(dependency.table).second) first.push_back(&dependency);
    }
  }
  return first;
}

bool is_in_some_on(const rules::Rules& rules, const std::string& table) {
  return std::ranges::any_of(rules, [&table](const rules::Rule& rule) {
    return std::ranges::count(rule.on, table, &db::Dependency::table) > 0;
  });
}

/// Through views too, where the account may see them.
void add_base_tables(Connection& connection, const std::string& sql, const std::string& schema, const Naming& naming,
                     std::map<TableName, State>& found) {
  for (const TableName& written : tables_read_by(sql, schema)) {
    const TableName name = naming.normal(written);
    if (found.contains(name)) continue;
    const TableDefinition definition = read_definition(connection, name);
    found[name] = definition.state;
    add_base_tables(connection, definition.view, name.schema, naming, found);
  }
}

void check_via(Connection& connection, const Inspector& inspector, std::size_t rule, const db::Dependency& entry,
               std::vector<std::string>& warnings) {
  const Catalog& catalog = *inspector.catalog();
  const db::SqlTemplate& query = *entry.via;
  const std::string subject = entry.where + ": `via`";
  std::map<TableName, State> read;
  try {
    connection.query(Prepared(query).prepare());
    add_base_tables(connection, query.text(), connection.database(), catalog.naming(), read);
  } catch (const SqlError& error) {
    warnings.push_back(fmt::format("{} does not run: {}. Correct the query.", subject, error.what()));
  }
  for (const db::Dependency& dependency : entries_of_rule(inspector, rule))
    read.erase(catalog.naming().of_rule(dependency.table));
  for (const auto& [name, state] : read) {
    if (state != State::table) continue;
    warnings.push_back(fmt::format("{} reads {}, whose changes do not invalidate {}. Add that table to `on`.", subject,
                                   name.text(), quoted(inspector.rules()[rule].name)));
  }
}

/// Why a cascade into `table` cannot be narrowed to the children's keys of a rule, and the fix. Empty if it can.
std::string why_cascade_sweeps(const Inspector& inspector, std::size_t rule, model::RelationId table) {
  const Catalog& catalog = *inspector.catalog();
  const std::vector<db::Dependency>& entries = entries_of_rule(inspector, rule);
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (catalog.of_rule(entries[index].table).id != table) continue;
    const auto obstacle = catalog.lineages().obstacles.find({rule, index});
    if (obstacle != catalog.lineages().obstacles.end()) return obstacle->second;
    if (entries[index].via && entries[index].derived)
      return "If that is frequent, drop its ON DELETE and change those rows yourself.";
    if (entries[index].via) {
      return "If that is frequent, have `via` take only the foreign key's columns, or drop its ON DELETE and change "
             "those rows yourself.";
    }
  }
  return {};
}

/// Plays the deletion of a row of each parent.
void check_cascades(const Inspector& inspector, std::vector<std::string>& warnings) {
  const Catalog& catalog = *inspector.catalog();
  if (catalog.logs_cascades()) return;
  rules::Mapper mapper(inspector.rules(), inspector.schema(), {});
  for (const auto& [id, table] : catalog.tables()) {
    std::map<std::size_t, std::string> advice;
    for (const model::Change& change : cascades_of_removal(catalog, table)) {
      rules::InvalidationBatch invalidations;
      mapper.map(change, invalidations);
      for (const auto& [index, drop] : invalidations.drops) {
        std::string why = drop.unsure.empty() ? "" : why_cascade_sweeps(inspector, index, change.relation->id);
        if (!why.empty()) advice.try_emplace(index, std::move(why));
      }
    }
    for (const auto& [index, why] : advice) {
      const rules::Rule& rule = inspector.rules()[index];
      warnings.push_back(
          fmt::format("{}: each DELETE on {} sweeps {}, since the binlog has no rows for what a foreign key does. {}",
                      rule.where, quoted(table.definition.name.text()), quoted(rule.name), why));
    }
  }
}

}  // namespace

std::vector<std::string> find_misfits(Connection& connection, const Inspector& inspector, const ServerFacts& facts) {
  std::vector<std::string> misfits;
  for (const db::Dependency* dependency : distinct_dependencies(inspector)) {
    const TableDefinition& table = inspector.catalog()->of_rule(dependency->table).definition;
    const std::string name = quoted(dependency->table);
    if (!table.fault.empty()) {
      misfits.push_back(
          fmt::format("{}: the server cannot open the table {}: {}. Repair it.", dependency->where, name, table.fault));
    } else if (table.state == State::absent) {
      const std::string hint = did_you_mean(dependency->table, table_names(connection));
      misfits.push_back(
          fmt::format("{}: there is no table {} in {}.{}", dependency->where, name, connection.address(),
                      hint.empty() ? " Create it, or correct the rule or the database in the URL." : hint));
    } else if (table.state == State::denied) {
      misfits.push_back(fmt::format("{}: the account may not read the table {}, if there is one. Run: {}",
                                    dependency->where, name, grant_statement("SELECT", table.name, facts)));
    } else if (table.state == State::view) {
      misfits.push_back(
          fmt::format("{}: {} is a view, so its changes are not in the log. Name the tables under it in `on`.",
                      dependency->where, name));
    }
  }
  for (std::string& problem : unbound_names(inspector.rules(), *inspector.schema()))
    misfits.push_back(std::move(problem));
  return misfits;
}

std::vector<std::string> find_blind_tables(const Inspector& inspector, const ServerFacts& facts, bool derived) {
  const Catalog& catalog = *inspector.catalog();
  std::vector<std::string> problems;
  for (const db::Dependency* dependency : distinct_dependencies(inspector)) {
    const std::string& cause = inspector.schema()->tables.at(dependency->table).blind;
    if (cause.empty() || derived == is_in_some_on(inspector.rules(), dependency->table)) continue;
    std::string grants;
    for (const WatchedTable* table : catalog.ancestry(catalog.of_rule(dependency->table))) {
      if (table->definition.state == State::denied)
        grants += " " + grant_statement("SELECT", table->definition.name, facts);
    }
    problems.push_back(fmt::format("{}: the table {} cannot be followed: {}. {}", dependency->where,
                                   quoted(dependency->table), cause,
                                   grants.empty() ? "Change that, or the rule." : "Run:" + grants));
  }
  return problems;
}

std::vector<std::string> find_weak_rules(Connection& connection, const Inspector& inspector) {
  const Catalog& catalog = *inspector.catalog();
  std::vector<std::string> warnings;
  for (std::size_t rule = 0; rule < inspector.rules().size(); ++rule) {
    for (const db::Dependency& dependency : inspector.rules()[rule].on) {
      if (dependency.via) check_via(connection, inspector, rule, dependency, warnings);
    }
  }
  check_cascades(inspector, warnings);
  for (const db::Dependency* dependency : distinct_dependencies(inspector)) {
    const TableDefinition& table = catalog.of_rule(dependency->table).definition;
    if (folded(table.engine) != "myisam") continue;
    warnings.push_back(fmt::format(
        "{}: {} is a MyISAM table. A concurrent insert can become visible after its key has been dropped, and a write "
        "through a MERGE table is missed. Run: ALTER TABLE {} ENGINE = InnoDB;",
        dependency->where, quoted(dependency->table), table.name.sql()));
  }
  return warnings;
}

}  // namespace freshet::mysql
