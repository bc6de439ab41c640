#include "postgres/schema/inspector.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "postgres/schema/types.h"
#include "rules/mapping/binding.h"

namespace freshet::postgres {
namespace {

std::string not_in_log(const Catalog& catalog, const CatalogRelation& relation) {
  if (std::string reason = never_logged(relation); !reason.empty() || relation.partitioned()) return reason;
  if (!catalog.published(relation)) return relation.name + " is not in the publication";
  if (relation.filtered) return "the publication has only some rows or columns of " + relation.name;
  if (!catalog.publication->complete) return "the publication leaves out some changes, or publishes via the root";
  return {};
}

}  // namespace

std::string never_logged(const CatalogRelation& relation) {
  if (relation.writes_wal() || relation.partitioned()) return {};
  const std::map<char, std::string_view> kinds{
      {'r', "unlogged"}, {'v', "a view"}, {'m', "a materialized view"}, {'f', "a foreign table"}};
  return fmt::format("{} is {}, so its changes are not in the log", relation.name, kinds.at(relation.kind));
}

Inspector::Inspector(Connection& connection, const rules::Rules& rules, std::string name)
    : connection_(connection), rules_(rules), name_(std::move(name)) {
  for (std::size_t rule = 0; rule < rules.size(); ++rule) {
    for (std::size_t index = 0; index < rules[rule].on.size(); ++index) {
      tables_.insert(rules[rule].on[index].table);
      if (rules[rule].on[index].via) vias_.try_emplace({rule, index}, rules[rule], rules[rule].on[index]);
    }
  }
}

bool Inspector::in_doubt() const {
  return std::ranges::any_of(vias_, [](const auto& entry) { return entry.second.in_doubt(); });
}

bool Inspector::read_catalog() {
  std::string text = fetch_catalog(connection_, tables_, name_, result_types_);
  if (text == catalog_text_) return false;
  catalog_ = parse_catalog(text, connection_.server_version());
  catalog_text_ = std::move(text);
  return true;
}

std::function<db::SchemaPoll(Connection&)> Inspector::change_detector() const {
  return [tables = tables_, name = name_, types = result_types_, known = catalog_text_](Connection& connection) {
    return fetch_catalog(connection, tables, name, types) == known ? db::SchemaPoll::same : db::SchemaPoll::changed;
  };
}

bool Inspector::refresh() {
  const bool changed = read_catalog();
  if (!changed && !in_doubt()) return false;
  const std::size_t types_before = result_types_.size();
  for (auto& [id, via] : vias_) {
    if (changed || via.in_doubt()) via.describe(connection_, catalog_);
    for (const ViaQuery::ResultColumn& column : via.columns()) result_types_.insert(column.type);
  }
  if (result_types_.size() > types_before && refresh()) return true;
  db::Schema schema = make_schema();
  if (schema_ && *schema_ == schema) return changed;
  schema_ = std::make_shared<const db::Schema>(std::move(schema));
  return true;
}

db::Schema Inspector::make_schema() const {
  db::Schema schema{.announced = !catalog_.trigger.empty()};
  for (const std::string& name : tables_) {
    const auto root = catalog_.roots.find(name);
    schema.tables[name] = root == catalog_.roots.end() ? model::Table() : make_table(root->second);
  }
  for (const auto& [id, via] : vias_) {
    model::LookupResult& result = schema.lookups[id] = {.problem = via.problem(), .blocked = via.blocked()};
    for (const auto& [name, type] : via.columns())
      result.columns.push_back({name, type_shape(catalog_, type), type_folds(catalog_, type)});
  }
  for (const auto& [id, relation] : catalog_.relations) {
    if (catalog_.published(relation)) schema.logged.insert(id);
  }
  if (catalog_.publication)
    schema.logged.insert(catalog_.publication->blanket.begin(), catalog_.publication->blanket.end());
  return schema;
}

model::Table Inspector::make_table(Oid root) const {
  model::Table table{.sql_name = catalog_.relations.at(root).name};
  for (const CatalogColumn& column : catalog_.relations.at(root).columns) {
    table.columns.push_back({column.name, type_shape(catalog_, column.type),
                             column.folding_collation || type_folds(catalog_, column.type)});
  }
  for (const CatalogRelation* member : catalog_.family(root)) {
    const bool published = catalog_.published(*member);
    std::string state =
        fmt::format("{} {} {}", member->version, member->entry, published ? catalog_.publication->version : "");
    for (const CatalogColumn& column : member->columns) state += type_version(catalog_, column.type);
    table.members[member->id] = digest(state);
    table.open_ended = table.open_ended || (published && member->partitioned());
    if (table.blind.empty()) table.blind = not_in_log(catalog_, *member);
  }
  return table;
}

SetupPlan Inspector::plan(bool prune) const {
  std::map<Oid, std::set<std::string>> by_root;
  for (std::size_t rule = 0; rule < rules_.size(); ++rule) {
    for (std::size_t index = 0; index < rules_[rule].on.size(); ++index) {
      const auto root = catalog_.roots.find(rules_[rule].on[index].table);
      if (root != catalog_.roots.end()) by_root[root->second].merge(columns_read(rules_, *schema_, {rule, index}));
    }
  }
  PlanOptions options{.name = name_, .prune = prune};
  for (const auto& [root, columns] : by_root) {
    for (const CatalogRelation* member : catalog_.family(root))
      options.wanted[member->id].insert(columns.begin(), columns.end());
  }
  return make_plan(catalog_, options);
}

}  // namespace freshet::postgres
