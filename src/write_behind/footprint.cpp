#include "write_behind/footprint.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "model/record.h"
#include "write_behind/statement_target.h"

namespace freshet::write_behind {
namespace {

/// The tables that the rule's statements change. One that is not followed may be a view of those that are.
std::set<std::string> tables_written(const rules::Route& route, std::span<const StatementTarget> targets) {
  std::set<std::string> followed;
  for (const std::string& name : route.basis().tables) {
    std::string bare = lower_case(name.substr(name.rfind('.') + 1));
    std::erase_if(bare, [](char letter) { return letter == '"' || letter == '`'; });
    followed.insert(bare);
  }
  std::set<std::string> tables;
  for (const StatementTarget& target : targets) {
    if (target.tables.empty()) return {};
    tables.insert(target.tables.begin(), target.tables.end());
  }
  if (!std::ranges::includes(followed, tables)) tables.merge(followed);
  return tables;
}

bool absorbs_conflicts(const StatementTarget& target, const rules::KeyTemplate& key) {
  const auto is_of_key = [&](const std::string& column) {
    const auto bound = target.columns.find(column);
    return std::ranges::count(key.placeholders(), bound == target.columns.end() ? column : bound->second) > 0;
  };
  return target.conflict_columns && std::ranges::none_of(*target.conflict_columns, is_of_key);
}

/// The same for two values that a collation or a numeric type could take for equal. Nothing if there is no telling.
std::optional<std::string> skeleton(std::string_view value) {
  if (!is_ascii(value)) return std::nullopt;
  std::string letters = lower_case(value);
  std::erase_if(letters, [](unsigned char letter) { return std::isalnum(letter) == 0 || letter == '0'; });
  return letters;
}

}  // namespace

bool Footprint::must_follow(const Footprint& held, bool is_blocked) const {
  if (rule == held.rule) return !row || !held.row || row == held.row;
  const auto is_held = [&held](const std::string& table) { return held.tables.contains(table); };
  if (!tables.empty() && !held.tables.empty() && std::ranges::none_of(tables, is_held)) return false;
  return is_blocked || values.empty() || held.values.empty() || columns != held.columns || values == held.values;
}

bool Footprint::refers_to(const Footprint& other) const {
  return std::ranges::any_of(other.tables, [this](const std::string& table) { return parents.contains(table); });
}

Footprints::Footprints(std::shared_ptr<const rules::Router> router, db::Dialect dialect) : router_(std::move(router)) {
  for (const std::shared_ptr<const rules::Route>& route : router_->routes()) {
    if (route && route->rule().writes_sql()) rules_.emplace(route.get(), read(*route, dialect));
  }
}

Footprints::OfRule Footprints::read(const rules::Route& route, db::Dialect dialect) {
  const rules::Rule& rule = route.rule();
  std::vector<const db::SqlTemplate*> statements;
  if (rule.write) statements.push_back(&*rule.write);
  if (rule.erase) statements.push_back(&*rule.erase);
  std::vector<StatementTarget> targets;
  targets.reserve(statements.size());
  for (const db::SqlTemplate* sql : statements) targets.push_back(StatementTarget::of(*sql, dialect));

  OfRule known{{.rule = rule.name, .rule_keys = route.pattern(), .tables = tables_written(route, targets)}};
  known.whole.absorbs_conflicts = std::ranges::any_of(
      targets, [&rule](const StatementTarget& target) { return absorbs_conflicts(target, rule.key); });
  std::map<std::string, std::size_t> picked;
  for (std::size_t place = 0; place < rule.key.placeholders().size(); ++place) {
    const std::string& name = rule.key.placeholders()[place];
    const auto uses_it = [&](const db::SqlTemplate* sql) { return std::ranges::count(sql->parameters(), name) > 0; };
    if (!std::ranges::all_of(statements, uses_it)) continue;
    known.used.push_back(place);
    for (const auto& column : targets.front().columns) {
      const auto has_it = [&](const StatementTarget& target) { return std::ranges::count(target.columns, column) > 0; };
      if (column.second == name && std::ranges::all_of(targets, has_it)) picked.emplace(column.first, place);
    }
  }
  if (route.folds() || known.whole.tables.size() != 1 || picked.size() != known.used.size()) return known;
  for (const auto& [column, place] : picked) {
    model::append_record(known.whole.columns,
                         {*known.whole.tables.begin(), column, route.basis().shapes.placeholders[place]});
    known.picked.push_back(place);
  }
  return known;
}

Footprint Footprints::of(const model::KeyPattern& keys) const {
  if (!keys.rest.empty()) {
    const auto found =
        std::ranges::find_if(rules_, [&](const auto& entry) { return entry.second.whole.rule_keys == keys; });
    return found == rules_.end() ? Footprint() : found->second.whole;
  }
  const std::shared_ptr<const rules::Route>& route = router_->find_exact(keys.prefix);
  const auto found = rules_.find(route.get());
  if (found == rules_.end()) return {.rule = " ", .tables = {""}, .row = keys.prefix};

  const auto& [whole, used, picked] = found->second;
  const rules::KeyValues values = route->values(keys.prefix);
  Footprint footprint = whole;
  for (const std::size_t place : picked) model::append_record(footprint.values, {values[place]});
  std::string row;
  for (const std::size_t place : used) {
    const bool may_fold = route->folds() && route->basis().shapes.placeholders[place] != model::kIntegerShape;
    const std::optional<std::string> value = may_fold ? skeleton(values[place]) : values[place];
    if (!value) return footprint;
    model::append_record(row, {*value});
  }
  footprint.row = std::move(row);
  return footprint;
}

}  // namespace freshet::write_behind
