#include "mysql/schema/catalog.h"

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "model/record.h"
#include "mysql/analysis/types.h"
#include "rules/mapping/binding.h"

namespace freshet::mysql {
namespace {

/// Gathers the columns that are wanted of one table.
class Wishes {
 public:
  explicit Wishes(const WatchedTable& table) : definition_(table.definition) {
    relation_ = {.id = table.id, .name = definition_.name.text()};
    if (!definition_.row_end.empty()) wanted_.row_end = add(definition_.row_end, false);
    for (const ColumnDefinition& column : definition_.columns) {
      const bool timed =
          column.type.family == ColumnType::Family::time || column.type.family == ColumnType::Family::datetime;
      if (timed && column.type.width) wanted_.fraction_digits[column.name] = *column.type.width;
    }
  }

  /// Returns its place.
  std::size_t add(const std::string& name, bool printed) {
    const ColumnDefinition* column = definition_.column(name);
    const std::string& spelling = column == nullptr ? name : column->name;
    std::vector<std::string>& names = relation_.columns;
    const auto place = static_cast<std::size_t>(std::ranges::find(names, spelling) - names.begin());
    if (place == names.size()) {
      names.push_back(spelling);
      wanted_.columns.push_back(column == nullptr ? binlog::WantedColumn{.automatic = true}
                                                  : binlog::WantedColumn{false, column->automatic, column->type});
    }
    wanted_.columns[place].printed |= printed;
    return place;
  }

  /// A rule can be derived again while changes wait to become visible, and then find its keys by another column.
  void print_all_that_can_be_keys() {
    for (binlog::WantedColumn& column : wanted_.columns)
      column.printed |= !analysis::type_of(column.type).domain.empty();
  }

  model::RelationId id() const { return relation_.id; }
  const TableDefinition& definition() const { return definition_; }
  const ColumnType& type(std::size_t place) const { return wanted_.columns[place].type; }

  std::shared_ptr<const binlog::WantedTable> finish() {
    wanted_.relation = std::make_shared<const model::Relation>(std::move(relation_));
    return std::make_shared<const binlog::WantedTable>(std::move(wanted_));
  }

 private:
  const TableDefinition& definition_;
  model::Relation relation_;
  binlog::WantedTable wanted_;
};

void wish_for_rule(const rules::Rule& rule, const db::Dependency& dependency, Wishes& wishes) {
  for (const std::string& name : dependency.columns) wishes.add(name, false);
  for (const std::string& name : key_columns(rule, dependency)) wishes.add(name, true);
  if (!dependency.via) return;
  for (const std::string& name : dependency.via->parameters()) wishes.add(name, true);
}

CascadeEdge make_link(const ForeignKey& key, Wishes& parent, Wishes& child) {
  CascadeEdge link{.parent = parent.id(),
                   .child = child.id(),
                   .on_delete = key.on_delete,
                   .on_update = key.on_update,
                   .unique = parent.definition().is_unique(key.parent_columns)};
  std::string identity;
  model::append_record(identity, {"tables", parent.definition().name.sql(), child.definition().name.sql()});
  for (std::size_t index = 0; index < key.columns.size(); ++index) {
    CascadeEdge::Pair pair{parent.add(key.parent_columns[index], true), child.add(key.columns[index], true)};
    const ColumnType& type = parent.type(pair.parent);
    pair.alike = equal_values_print_alike(type, child.type(pair.child));
    pair.tells_apart = link.unique || equal_values_print_alike(type, type);
    link.pairs.push_back(pair);
    model::append_record(identity, {"columns", key.parent_columns[index], key.columns[index]});
  }
  link.identity = digest(identity);
  return link;
}

}  // namespace

Catalog::Catalog(const rules::Rules& rules, const db::Derivations& derivations, Naming naming, bool logs_cascades,
                 const Read& read)
    : naming_(std::move(naming)), logs_cascades_(logs_cascades), prints_all_keys_(!derivations.empty()) {
  std::map<model::RelationId, Wishes> wishes;
  std::deque<WatchedTable*> unlinked;
  const auto wishes_of = [&](WatchedTable& table) -> Wishes& {
    const auto [entry, is_new] = wishes.try_emplace(table.id, table);
    if (is_new) unlinked.push_back(&table);
    return entry->second;
  };
  for (std::size_t rule = 0; rule < rules.size(); ++rule) {
    for (const db::Dependency& dependency : dependencies(rules, derivations, rule)) {
      WatchedTable& table = watch(naming_.of_rule(dependency.table), read);
      table.ruled = true;
      wish_for_rule(rules[rule], dependency, wishes_of(table));
    }
  }
  for (; !unlinked.empty(); unlinked.pop_front()) {
    WatchedTable& child = *unlinked.front();
    for (const ForeignKey& key : child.definition.cascades) {
      WatchedTable& parent = watch(naming_.normal(key.parent), read);
      parent.links.push_back(make_link(key, wishes_of(parent), wishes_of(child)));
      child.parents.insert(parent.id);
    }
  }
  for (auto& [id, table] : tables_) {
    if (prints_all_keys_) wishes.at(id).print_all_that_can_be_keys();
    table.wanted = wishes.at(id).finish();
  }
  if (!logs_cascades) lineages_ = find_lineages(*this, rules, derivations);
}

WatchedTable& Catalog::watch(const TableName& name, const Read& read) {
  if (const auto known = ids_.find(name); known != ids_.end()) return tables_.at(known->second);
  // The manifest holds ids, so this is a stored format.
  const model::RelationId id = parse_integer<model::RelationId>(digest(name.sql()), 16).value();
  ids_[name] = id;
  return tables_[id] = {.id = id, .definition = read(name)};
}

const WatchedTable* Catalog::find(const TableName& name) const {
  const auto known = ids_.find(naming_.normal(name));
  return known == ids_.end() ? nullptr : &tables_.at(known->second);
}

std::vector<const WatchedTable*> Catalog::ancestry(const WatchedTable& table) const {
  std::vector<const WatchedTable*> found{&table};
  std::set<model::RelationId> seen{table.id};
  for (std::size_t index = 0; index < found.size(); ++index) {
    for (const model::RelationId parent : found[index]->parents) {
      if (seen.insert(parent).second) found.push_back(&tables_.at(parent));
    }
  }
  return found;
}

std::string Catalog::fingerprint(const WatchedTable& table) const {
  return fingerprint(table, table.definition.columns);
}

std::string Catalog::frame(const WatchedTable& table) const {
  return fingerprint(table, {});
}

std::string Catalog::fingerprint(const WatchedTable& table, std::span<const ColumnDefinition> columns) const {
  std::string text;
  model::append_record(text, {"table", table.definition.engine, table.definition.row_end});
  for (const ColumnDefinition& column : columns) {
    model::append_record(text, {"column", column.name, column.spelling});
  }
  for (const WatchedTable* member : ancestry(table)) {
    if (member->definition.state == TableDefinition::State::denied) text += "denied\n";
    for (const ForeignKey& key : member->definition.cascades) {
      model::append_record(text, {"key", member->definition.name.sql(), join(key.columns, ","), key.parent.sql(),
                                  join(key.parent_columns, ","), std::to_string(static_cast<int>(key.on_delete)),
                                  std::to_string(static_cast<int>(key.on_update))});
    }
  }
  return digest(text);
}

bool Catalog::has_same_definitions(const Catalog& other) const {
  return std::ranges::equal(tables_, other.tables_, [](const auto& one, const auto& another) {
    return one.second.definition == another.second.definition;
  });
}

bool Catalog::watches_more_than(const Catalog& other) const {
  if (prints_all_keys_ && !other.prints_all_keys_) return true;
  return std::ranges::any_of(tables_, [&other](const auto& entry) {
    const auto known = other.tables_.find(entry.first);
    return known == other.tables_.end() || (entry.second.ruled && !known->second.ruled);
  });
}

}  // namespace freshet::mysql
