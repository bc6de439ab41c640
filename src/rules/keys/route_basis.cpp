#include "rules/keys/route_basis.h"

#include <fmt/core.h>

#include "base/text.h"
#include "rules/mapping/binding.h"

namespace freshet::rules {
namespace {

/// The placeholders that the rule's SQL does not bind, and that fold in the source of one of its own entries.
std::set<std::size_t> folding_by_name(const Rules& rules, std::size_t index, const db::Schema& schema) {
  std::set<std::size_t> folding;
  const std::vector<db::Dependency>& entries = dependencies(rules, schema.derivations, index);
  for (std::size_t place = 0; place < rules[index].key.placeholders().size(); ++place) {
    const db::Placeholder* derived = derived_placeholder(schema.derivations, index, place);
    if (derived != nullptr && derived->bound) continue;
    for (std::size_t entry = 0; entry < entries.size(); ++entry) {
      const model::Column* column = placeholder_source(rules, schema, {index, entry}, place);
      if (column != nullptr && column->folds) folding.insert(place);
    }
  }
  return folding;
}

/// Nothing unless every placeholder in `folding` is a column of some table.
std::vector<db::SpellingQuery> spelling_queries_for(const Rule& rule, const db::Schema& schema, db::Dialect dialect,
                                                    std::set<std::size_t> folding) {
  std::vector<db::SpellingQuery> queries;
  const std::vector<std::string>& names = rule.key.placeholders();
  for (const db::Dependency& entry : rule.on) {
    const auto found = schema.tables.find(entry.table);
    if (entry.via || found == schema.tables.end()) continue;
    const model::Table& table = found->second;
    std::vector<std::size_t> places;
    std::vector<std::string> shown;
    std::vector<std::string> conditions;
    for (std::size_t place = 0; place < names.size(); ++place) {
      if (find_column(table.columns, names[place]) == nullptr) continue;
      const std::string column = db::sql_identifier(names[place], dialect);
      conditions.push_back(fmt::format("{} = {}", column, db::sql_parameter(names[place])));
      if (folding.erase(place) == 0) continue;
      places.push_back(place);
      shown.push_back(column);
    }
    if (places.empty()) continue;
    const std::string sql = fmt::format("select {} from {} where {} limit 1000", join(shown, ", "), table.sql_name,
                                        join(conditions, " and "));
    queries.push_back({db::SqlTemplate(sql, dialect), places});
  }
  if (!folding.empty()) queries.clear();
  return queries;
}

bool holds_placeholder(const Rules& rules, std::size_t index, const db::Schema& schema, const std::string& table,
                       std::size_t place) {
  const auto binds = [&](const db::Dependency& entry) {
    return entry.derived && entry.table == table && entry.bindings[place].from == db::Binding::From::row;
  };
  const auto found = schema.tables.find(table);
  return std::ranges::any_of(dependencies(rules, schema.derivations, index), binds) ||
         (found != schema.tables.end() &&
          find_column(found->second.columns, rules[index].key.placeholders()[place]) != nullptr);
}

bool is_spelled_by_via(const Rules& rules, std::size_t index, const db::Schema& schema) {
  const std::vector<db::Dependency>& entries = dependencies(rules, schema.derivations, index);
  const std::vector<std::string>& names = rules[index].key.placeholders();
  for (std::size_t entry = 0; entry < entries.size(); ++entry) {
    for (std::size_t place = 0; place < names.size() && !entries[entry].derived; ++place) {
      const model::Column* result = find_column(via_columns(schema, {index, entry}), names[place]);
      const bool is_free = result != nullptr && (result->folds || result->shape == model::kAnything);
      if (is_free && holds_placeholder(rules, index, schema, entries[entry].table, place)) return true;
    }
  }
  return false;
}

bool leaves_spelling_open(const Rules& rules, std::size_t index, const db::Schema& schema, std::size_t place) {
  return std::ranges::any_of(dependencies(rules, schema.derivations, index), [&](const db::Dependency& entry) {
    return entry.derived && entry.bindings[place].from == db::Binding::From::nowhere &&
           holds_placeholder(rules, index, schema, entry.table, place);
  });
}

void take_derivation(const Rule& rule, const db::Derivation& derivation, RouteBasis& basis) {
  basis.is_cached = derivation.problem.empty();
  basis.meaning = derivation.meaning;
  basis.settings = derivation.settings;
  for (std::size_t place = 0; place < derivation.placeholders.size(); ++place) {
    if (derivation.placeholders[place].is_number) basis.integers.push_back(rule.key.placeholders()[place]);
  }
}

}  // namespace

std::optional<model::KeyShapes> key_shapes(const Rules& rules, std::size_t index, const db::Schema& schema) {
  model::KeyShapes shapes;
  for (const std::optional<std::string>& shape : placeholder_shapes(rules, schema, index)) {
    if (!shape) return std::nullopt;
    shapes.placeholders.push_back(*shape);
  }
  const auto derived = schema.derivations.find(index);
  shapes.folds = !folding_by_name(rules, index, schema).empty() ||
                 (derived != schema.derivations.end() && !derived->second.spellings.empty());
  return shapes;
}

std::optional<RouteBasis> basis_in(const Rules& rules, std::size_t index, const db::Schema& schema,
                                   db::Dialect dialect) {
  std::optional<model::KeyShapes> shapes = key_shapes(rules, index, schema);
  if (!shapes) return std::nullopt;
  const std::set<std::size_t> folding = folding_by_name(rules, index, schema);
  RouteBasis basis{.shapes = std::move(*shapes),
                   .spelling_queries = spelling_queries_for(rules[index], schema, dialect, folding),
                   .spelled_by_via = is_spelled_by_via(rules, index, schema)};
  for (const db::Dependency& entry : dependencies(rules, schema.derivations, index)) basis.tables.insert(entry.table);
  const auto derived = schema.derivations.find(index);
  if (derived == schema.derivations.end()) return basis;
  take_derivation(rules[index], derived->second, basis);
  basis.drops_any_spelling = std::ranges::any_of(
      folding, [&](std::size_t place) { return leaves_spelling_open(rules, index, schema, place); });
  const std::vector<db::SpellingQuery>& more = derived->second.spellings;
  if (folding.empty() || !basis.spelling_queries.empty())
    basis.spelling_queries.insert(basis.spelling_queries.end(), more.begin(), more.end());
  return basis;
}

RouteBasis basis_in(const Rule& rule, const model::Manifest* manifest) {
  const std::size_t count = rule.key.placeholders().size();
  if (manifest != nullptr) {
    const auto stored = manifest->shapes.find(rule.definition);
    if (stored != manifest->shapes.end() && stored->second.placeholders.size() == count) {
      return {.from = RouteBasis::From::manifest,
              .shapes = stored->second,
              .meaning = manifest->meaning_of(rule.definition)};
    }
  }
  return {.from = RouteBasis::From::guess,
          .shapes = {std::vector(count, std::string(model::kAnything))},
          .is_cached = false,
          .is_led = manifest == nullptr || manifest->rules.contains(rule.definition)};
}

}  // namespace freshet::rules
