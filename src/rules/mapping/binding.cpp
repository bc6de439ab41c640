#include "rules/mapping/binding.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "model/key_pattern.h"
#include "model/record.h"

namespace freshet::rules {
namespace {

std::vector<std::string> names_of(const std::vector<model::Column>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const model::Column& column : columns) names.push_back(column.name);
  return names;
}

void check_dependency(const Rules& rules, const db::Schema& schema, model::LookupId id,
                      std::vector<std::string>& problems) {
  const Rule& rule = rules[id.rule];
  const db::Dependency& dependency = rule.on[id.dependency];
  const model::Table& table = schema.tables.at(dependency.table);
  if (!table.exists()) return;
  const std::size_t problems_before = problems.size();
  const auto require = [&](const std::string& column, std::string_view user) {
    if (find_column(table.columns, column) != nullptr) return;
    const std::vector<std::string> names = names_of(table.columns);
    const std::string hint = did_you_mean(column, names);
    problems.push_back(fmt::format("{}: {} names the column {}, which the table {} does not have.{}", dependency.where,
                                   user, quoted(column), quoted(dependency.table),
                                   hint.empty() ? " It has " + one_line(join(names, ", ")) + "." : hint));
  };
  for (const std::string& column : dependency.columns) require(column, "`columns`");
  if (dependency.via) {
    for (const std::string& column : dependency.via->parameters()) require(column, "`via`");
    if (problems.size() > problems_before || schema.lookups.at(id).blocked) return;
    if (const std::string& problem = schema.lookups.at(id).problem; !problem.empty()) {
      problems.push_back(fmt::format("{}: the `via` query for the table {} does not run: {}. Correct the query.",
                                     dependency.where, quoted(dependency.table), problem));
      return;
    }
    // The row's own column of that name would stand in, and as most tables have an `id`, the wrong keys would go.
    const auto returned = [&](const std::string& name) {
      return find_column(via_columns(schema, id), name) != nullptr;
    };
    if (const auto& names = rule.key.placeholders(); !names.empty() && std::ranges::none_of(names, returned)) {
      problems.push_back(fmt::format(
          "{}: the `via` query for the table {} returns no placeholder of the key {}. Name a result column {} with AS.",
          dependency.where, quoted(dependency.table), quoted(rule.key.text()), quoted(names.front())));
      return;
    }
  }
  std::vector<std::string> sources = names_of(table.columns);
  for (const model::Column& column : via_columns(schema, id)) sources.push_back(column.name);
  for (const std::string& name : rule.key.placeholders()) {
    if (std::ranges::find(sources, name) != sources.end()) continue;
    const std::string hint = did_you_mean(name, sources);
    problems.push_back(fmt::format("{}: nothing binds {{{}}} in the key {}: the table {} has no such column{}.{}",
                                   dependency.where, one_line(name), quoted(rule.key.text()), quoted(dependency.table),
                                   dependency.via ? ", nor does its `via` return one" : "",
                                   hint.empty() ? " Use one of its columns, or a `via` query that returns it." : hint));
  }
}

}  // namespace

const std::vector<model::Column>& via_columns(const db::Schema& schema, model::LookupId id) {
  static const std::vector<model::Column> none;
  const auto found = schema.lookups.find(id);
  return found == schema.lookups.end() ? none : found->second.columns;
}

bool is_undescribed(const db::Schema& schema, model::LookupId id) {
  const auto found = schema.lookups.find(id);
  return found != schema.lookups.end() && found->second.columns.empty() && !found->second.problem.empty();
}

std::set<std::string> columns_read(const Rules& rules, const db::Schema& schema, model::LookupId id) {
  const db::Dependency& dependency = rules[id.rule].on[id.dependency];
  std::set<std::string> columns(dependency.columns.begin(), dependency.columns.end());
  if (dependency.via) columns.insert(dependency.via->parameters().begin(), dependency.via->parameters().end());
  for (const std::string& name : rules[id.rule].key.placeholders()) {
    if (!is_undescribed(schema, id) && find_column(via_columns(schema, id), name) == nullptr) columns.insert(name);
  }
  return columns;
}

const model::Column* placeholder_source(const Rules& rules, const db::Schema& schema, model::LookupId id,
                                        std::string_view name) {
  if (is_undescribed(schema, id)) return nullptr;
  const model::Column* column = find_column(via_columns(schema, id), name);
  return column != nullptr ? column
                           : find_column(schema.tables.at(rules[id.rule].on[id.dependency].table).columns, name);
}

std::vector<std::optional<std::string>> placeholder_shapes(const Rules& rules, const db::Schema& schema,
                                                           std::size_t rule) {
  std::vector<std::optional<std::string>> shapes;
  for (const std::string& name : rules[rule].key.placeholders()) {
    std::set<std::string> found;
    for (std::size_t index = 0; index < rules[rule].on.size(); ++index) {
      const model::Column* column = placeholder_source(rules, schema, {rule, index}, name);
      if (column != nullptr) found.insert(column->shape);
    }
    if (found.contains(std::string(model::kAnything))) found = {std::string(model::kAnything)};
    shapes.push_back(found.empty() ? std::nullopt : std::optional(join({found.begin(), found.end()}, "|")));
  }
  return shapes;
}

std::vector<std::string> unbound_names(const Rules& rules, const db::Schema& schema) {
  std::vector<std::string> problems;
  for (std::size_t rule = 0; rule < rules.size(); ++rule) {
    for (std::size_t index = 0; index < rules[rule].on.size(); ++index) {
      check_dependency(rules, schema, {rule, index}, problems);
    }
  }
  return problems;
}

void require_unblocked(const Rules& rules, const db::Schema& schema) {
  for (const auto& [id, lookup] : schema.lookups) {
    if (!lookup.blocked) continue;
    throw Error(
        fmt::format("{}: another transaction has locked a table that this `via` reads. Try again once it has ended.",
                    rules[id.rule].on[id.dependency].where));
  }
}

std::string definition_digest(const Rule& rule) {
  // The order of `on` and of `columns` means nothing.
  std::set<std::string> dependencies;
  for (const db::Dependency& dependency : rule.on) {
    std::string text;
    model::append_record(text, {"on", dependency.table, dependency.via ? dependency.via->text() : ""});
    for (const std::string& column : std::set(dependency.columns.begin(), dependency.columns.end())) {
      model::append_record(text, {"column", column});
    }
    dependencies.insert(text);
  }
  std::string text;
  model::append_record(text, {"key", rule.key.text()});
  if (rule.load) model::append_record(text, {"load", rule.load->text(), std::to_string(static_cast<int>(rule.format))});
  return digest(text + join({dependencies.begin(), dependencies.end()}, ""));
}

}  // namespace freshet::rules
