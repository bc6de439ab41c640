#include "postgres/schema/inspector.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "postgres/schema/types.h"
#include "postgres/setup/ddl_trigger.h"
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
    : connection_(connection), rules_(rules), name_(std::move(name)), analyzer_(connection, rules) {
  follow_derivations();
}

const std::vector<db::Dependency>& Inspector::dependencies(std::size_t rule) const {
  return rules::dependencies(rules_, analyzer_.derived().derivations(), rule);
}

void Inspector::follow_derivations() {
  tables_ = analyzer_.derived().tables();
  tables_.insert(whole_tables_.begin(), whole_tables_.end());
  std::map<ViaQuery::Subject, ViaQuery> known = std::exchange(distinct_vias_, {});
  vias_.clear();
  for (std::size_t rule = 0; rule < rules_.size(); ++rule) {
    for (const db::Dependency& own : rules_[rule].on) tables_.insert(own.table);
    for (std::size_t index = 0; index < dependencies(rule).size(); ++index) {
      const db::Dependency& entry = dependencies(rule)[index];
      if (!entry.via) continue;
      const ViaQuery::Subject subject = ViaQuery::subject_of(rules_[rule], entry);
      distinct_vias_.insert(known.extract(subject));
      vias_[{rule, index}] = &distinct_vias_.try_emplace(subject, rules_[rule], entry).first->second;
    }
  }
}

bool Inspector::in_doubt() const {
  return analyzer_.in_doubt() ||
         std::ranges::any_of(distinct_vias_, [](const auto& entry) { return entry.second.in_doubt(); });
}

bool Inspector::read_catalog() {
  std::string text = fetch_catalog(connection_, tables_, name_, result_types_);
  if (text == catalog_text_) return false;
  catalog_ = parse_catalog(text, connection_.server_version());
  catalog_text_ = std::move(text);
  return true;
}

std::function<db::SchemaPoll(Connection&)> Inspector::change_detector() const {
  return [tables = tables_, name = name_, types = result_types_, known = catalog_text_,
          sql_changed = analyzer_.change_detector()](Connection& connection) {
    return fetch_catalog(connection, tables, name, types) == known && !sql_changed(connection)
               ? db::SchemaPoll::same
               : db::SchemaPoll::changed;
  };
}

void Inspector::want_whole(std::set<std::string> tables) {
  whole_tables_ = std::move(tables);
  follow_derivations();
}

bool Inspector::is_only_wanted(const std::string& table) const {
  return whole_tables_.contains(table) && !schema_->tables.contains(table);
}

bool Inspector::refresh() {
  return refresh(false);
}

void Inspector::refresh_shapes() {
  analyzer_.list_queries();
  refresh(true);
}

bool Inspector::refresh(bool only_shapes) {
  bool changed = read_catalog();
  const bool lookups_stand = only_shapes && !changed;
  if (analyzer_.refresh(catalog_)) {
    const std::set<std::string> before = tables_;
    follow_derivations();
    if (tables_ != before) read_catalog();
    changed = true;
  }
  if (!changed && !in_doubt()) return false;
  const std::size_t types_before = result_types_.size();
  for (auto& [subject, via] : distinct_vias_) {
    if ((changed && !lookups_stand) || via.in_doubt() || via.columns().empty()) via.describe(connection_, catalog_);
    for (const ViaQuery::ResultColumn& column : via.columns()) result_types_.insert(column.type);
  }
  if (result_types_.size() > types_before && refresh()) return true;
  db::Schema schema = make_schema();
  if (schema_ && *schema_ == schema) return changed;
  schema_ = std::make_shared<const db::Schema>(std::move(schema));
  return true;
}

db::Schema Inspector::make_schema() const {
  // An earlier release's trigger is silent on views and functions.
  const db::Derivations& derivations = analyzer_.derived().derivations();
  db::Schema schema{
      .derivations = derivations,
      .announced = derivations.empty() ? !catalog_.trigger.empty() : has_current_ddl_trigger(catalog_, name_)};
  for (const std::string& name : analyzer_.derived().tables()) {
    const auto root = catalog_.roots.find(name);
    schema.tables[name] = root == catalog_.roots.end() ? model::Table() : make_table(root->second);
  }
  for (const auto& [id, via] : vias_) {
    model::LookupResult& result = schema.lookups[id] = {.problem = via->problem(), .blocked = via->blocked()};
    for (const auto& [name, type] : via->columns())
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
    const std::string logging = fmt::format("{} {}", member->entry, published ? catalog_.publication->version : "");
    table.frames[member->id] = digest(member->frame + " " + logging);
    std::string state = member->version + " " + logging;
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
    for (std::size_t index = 0; index < dependencies(rule).size(); ++index) {
      const auto root = catalog_.roots.find(dependencies(rule)[index].table);
      if (root != catalog_.roots.end()) by_root[root->second].merge(columns_read(rules_, *schema_, {rule, index}));
    }
  }
  PlanOptions options{.name = name_, .prune = prune};
  for (const auto& [root, columns] : by_root) {
    for (const CatalogRelation* member : catalog_.family(root))
      options.wanted[member->id].insert(columns.begin(), columns.end());
  }
  for (const std::string& table : whole_tables_) {
    if (!catalog_.roots.contains(table)) continue;
    for (const CatalogRelation* member : catalog_.family(catalog_.roots.at(table))) {
      for (const CatalogColumn& column : member->columns) {
        if (column.generated == CatalogColumn::Generated::no) options.wanted[member->id].insert(column.name);
      }
    }
  }
  return make_plan(catalog_, options);
}

}  // namespace freshet::postgres
