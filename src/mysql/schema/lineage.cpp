#include "mysql/schema/lineage.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "model/record.h"
#include "mysql/client/syntax.h"
#include "mysql/query/equality.h"
#include "mysql/replication/cascades.h"
#include "mysql/replication/relinks.h"
#include "mysql/schema/catalog.h"
#include "rules/mapping/binding.h"

namespace freshet::mysql {
namespace {

using Places = std::vector<std::size_t>;

const std::string& name_at(const WatchedTable& table, std::size_t place) {
  return table.wanted->relation->columns[place];
}

Places places_of(const WatchedTable& table, const std::vector<std::string>& names) {
  const std::vector<std::string>& wanted = table.wanted->relation->columns;
  Places places;
  places.reserve(names.size());
  for (const std::string& name : names) {
    places.push_back(static_cast<std::size_t>(std::ranges::find(wanted, name) - wanted.begin()));
  }
  std::erase(places, wanted.size());
  return places;
}

bool leaves_keys_unknown(const model::Change& change, const Places& placeholders, const Places& watched) {
  const auto may_differ = [&](std::size_t place) { return !is_left_alone(change, place); };
  const bool is_passed_over = change.kind == model::Change::Kind::update && !watched.empty() &&
                              std::ranges::none_of(watched, may_differ) &&
                              std::ranges::none_of(placeholders, may_differ);
  const auto is_known = [&](std::size_t place) { return change.before[place].known(); };
  return !is_passed_over && !std::ranges::all_of(placeholders, is_known);
}

/// Whether `edge` can delete or change a row of its child in a way that matters to the keys that `child` has so far.
bool bears_on(const CascadeEdge& edge, const Lineage::Table& child, const binlog::WantedTable& wanted) {
  using enum ForeignKey::Action;
  const auto passes_deletes_on = [](const CascadeEdge& below) { return below.on_delete != none; };
  if (edge.on_delete == cascade && std::ranges::any_of(child.down, passes_deletes_on)) return true;
  if (edge.on_delete != set_null && edge.on_update == none) return false;
  const auto sets_one = [&](const std::vector<CascadeEdge>& others, std::size_t CascadeEdge::Pair::* side) {
    return std::ranges::any_of(others, [&](const CascadeEdge& other) {
      return std::ranges::any_of(other.pairs, [&](const CascadeEdge::Pair& pair) {
        return wanted.columns[pair.*side].automatic ||
               std::ranges::count(edge.pairs, pair.*side, &CascadeEdge::Pair::child) > 0;
      });
    });
  };
  return sets_one(child.down, &CascadeEdge::Pair::parent) || sets_one(child.up, &CascadeEdge::Pair::child);
}

Lineage trace_upwards(const Catalog& catalog, const WatchedTable& ruled) {
  std::vector<const CascadeEdge*> left;
  for (const WatchedTable* table : catalog.ancestry(ruled)) {
    for (const CascadeEdge& edge : table->links) left.push_back(&edge);
  }
  Lineage lineage;
  lineage.tables[ruled.id];
  const auto belongs = [&](const CascadeEdge* edge) {
    const auto child = lineage.tables.find(edge->child);
    return edge->child == ruled.id ||
           (child != lineage.tables.end() && bears_on(*edge, child->second, *catalog.at(edge->child).wanted));
  };
  for (auto next = left.end(); (next = std::ranges::find_if(left, belongs)) != left.end(); left.erase(next)) {
    lineage.tables[(*next)->child].up.push_back(**next);
    lineage.tables[(*next)->parent].down.push_back(**next);
  }
  return lineage;
}

std::string obstacle_to_reading(const WatchedTable& table, std::size_t place) {
  const ColumnDefinition* column = table.definition.column(name_at(table, place));
  if (column != nullptr && column->readable) return {};
  return fmt::format("The account cannot read {} in {}. Grant it SELECT on that table.", quoted(name_at(table, place)),
                     quoted(table.definition.name.text()));
}

std::string obstacle_to_climbing(const Catalog& catalog, const Lineage& lineage, const CascadeEdge& edge) {
  const WatchedTable& parent = catalog.at(edge.parent);
  const WatchedTable& child = catalog.at(edge.child);
  const bool reads_parent = !lineage.ends_at(edge);
  for (const CascadeEdge::Pair& pair : edge.pairs) {
    std::string obstacle = obstacle_to_reading(child, pair.child);
    if (obstacle.empty() && reads_parent) obstacle = obstacle_to_reading(parent, pair.parent);
    if (!obstacle.empty()) return obstacle;
    if (!can_find_parent(parent.wanted->columns[pair.parent].type, child.wanted->columns[pair.child].type)) {
      return fmt::format(
          "The parent of {} in {} cannot be looked up. Give both columns one type, such as an integer or VARCHAR.",
          quoted(name_at(child, pair.child)), quoted(child.definition.name.text()));
    }
  }
  return {};
}

std::string obstacle_to_finding(const WatchedTable& table, const Places& placeholders) {
  bool indexed = false;
  std::vector<std::string> columns;
  columns.reserve(placeholders.size());
  for (const std::size_t place : placeholders) {
    const std::string& name = name_at(table, place);
    if (std::string obstacle = obstacle_to_reading(table, place); !obstacle.empty()) return obstacle;
    if (!can_find_by(table.wanted->columns[place].type)) {
      return fmt::format("Rows cannot be looked up by {}, because of its type. Build the key from other columns.",
                         quoted(name));
    }
    indexed |= table.definition.has_index_on(name);
    columns.push_back(identifier(name));
  }
  if (indexed) return {};
  return fmt::format("No index begins with a column of the key. Run: ALTER TABLE {} ADD INDEX ({});",
                     table.definition.name.sql(), join(columns, ", "));
}

std::string first_obstacle(const Catalog& catalog, const Lineage& lineage, const WatchedTable& ruled,
                           const Places& placeholders) {
  std::string obstacle = obstacle_to_finding(ruled, placeholders);
  for (const auto& [id, table] : lineage.tables) {
    for (const CascadeEdge& edge : table.up) {
      if (obstacle.empty()) obstacle = obstacle_to_climbing(catalog, lineage, edge);
    }
  }
  return obstacle;
}

}  // namespace

bool Lineage::ends_at(const CascadeEdge& edge) const {
  return tables.at(edge.parent).up.empty() && std::ranges::all_of(edge.pairs, &CascadeEdge::Pair::alike);
}

model::Lineage Lineage::describe(const Catalog& catalog, model::RelationId ruled, model::LookupId entry) const {
  std::vector<std::string> placeholders;
  placeholders.reserve(entries.at(entry).size());
  for (const std::size_t place : entries.at(entry)) placeholders.push_back(name_at(catalog.at(ruled), place));
  std::set<std::size_t> places;
  for (const CascadeEdge& edge : tables.at(ruled).up) {
    for (const CascadeEdge::Pair& pair : edge.pairs) places.insert(pair.child);
  }
  model::Lineage described{.one_row = catalog.at(ruled).definition.is_unique(placeholders)};
  described.columns.reserve(places.size());
  for (const std::size_t place : places) described.columns.push_back(name_at(catalog.at(ruled), place));
  std::string text;
  for (const auto& [id, table] : tables) {
    model::append_record(text, {"table", catalog.fingerprint(catalog.at(id))});
    for (const CascadeEdge& edge : table.up) model::append_record(text, {edge.unique ? "one" : "many", edge.identity});
  }
  described.fingerprint = digest(text);
  return described;
}

std::vector<std::string> key_columns(const rules::Rule& rule, const db::Dependency& dependency) {
  if (!dependency.derived) return rule.key.placeholders();
  std::vector<std::string> names;
  for (const db::Binding& binding : dependency.bindings) {
    if (binding.from == db::Binding::From::row) names.push_back(binding.column);
  }
  return names;
}

Lineages find_lineages(const Catalog& catalog, const rules::Rules& rules, const db::Derivations& derivations) {
  std::map<model::RelationId, std::vector<model::Change>> cascaded;
  for (const auto& [id, table] : catalog.tables()) {
    for (model::Change& change : cascades_of_removal(catalog, table)) {
      cascaded[change.relation->id].push_back(std::move(change));
    }
  }
  Lineages found;
  const auto consider = [&](model::LookupId entry, const db::Dependency& dependency) {
    const WatchedTable& table = catalog.of_rule(dependency.table);
    const std::vector<std::string>& names = rules[entry.rule].key.placeholders();
    const Places placeholders = places_of(table, key_columns(rules[entry.rule], dependency));
    const Places watched = places_of(table, dependency.columns);
    const auto is_wide = [&](const model::Change& change) {
      return leaves_keys_unknown(change, placeholders, watched);
    };
    if (dependency.via || placeholders.size() != names.size() || std::ranges::none_of(cascaded[table.id], is_wide)) {
      return;
    }
    Lineage lineage = trace_upwards(catalog, table);
    if (std::string obstacle = first_obstacle(catalog, lineage, table, placeholders); !obstacle.empty()) {
      found.obstacles[entry] = std::move(obstacle);
    } else {
      found.by_table.try_emplace(table.id, std::move(lineage)).first->second.entries[entry] = placeholders;
    }
  };
  // No index has the stamps of a shape.
  for (std::size_t rule = 0; rule < rules.size() && !rules[rule].shape; ++rule) {
    const std::vector<db::Dependency>& entries = dependencies(rules, derivations, rule);
    for (std::size_t index = 0; index < entries.size(); ++index) consider({rule, index}, entries[index]);
  }
  return found;
}

}  // namespace freshet::mysql
