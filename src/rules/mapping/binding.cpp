#include "rules/mapping/binding.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "model/key_pattern.h"
#include "model/record.h"
#include "rules/keys/key_spelling.h"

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
  const db::Dependency& dependency = dependency_of(rules, schema, id);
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
  if (dependency.derived) return;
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
  for (std::size_t place = 0; place < rule.key.placeholders().size(); ++place) {
    const std::string& name = rule.key.placeholders()[place];
    if (std::ranges::find(sources, name) != sources.end() ||
        binding_of(rules, schema, id, place).from == db::Binding::From::nowhere) {
      continue;
    }
    std::string hint = did_you_mean(name, sources);
    if (const std::string advice = variable_advice(rule.key, name); !advice.empty()) hint += " " + advice;
    problems.push_back(fmt::format("{}: nothing binds {{{}}} in the key {}: the table {} has no such column{}.{}",
                                   dependency.where, one_line(name), quoted(rule.key.text()), quoted(dependency.table),
                                   dependency.via ? ", nor does its `via` return one" : "",
                                   hint.empty() ? " Use one of its columns, or a `via` query that returns it." : hint));
  }
}

/// What the rule's own entries say of the placeholder at `place`.
std::optional<std::string> shape_by_name(const Rules& rules, const db::Schema& schema, std::size_t rule,
                                         std::size_t place) {
  std::set<std::string> found;
  const std::vector<db::Dependency>& entries = dependencies(rules, schema.derivations, rule);
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const model::Column* column = placeholder_source(rules, schema, {rule, index}, place);
    if (column != nullptr && !entries[index].derived) found.insert(column->shape);
  }
  if (found.contains(std::string(model::kAnything))) found = {std::string(model::kAnything)};
  return found.empty() ? std::nullopt : std::optional(join({found.begin(), found.end()}, "|"));
}

}  // namespace

const std::vector<db::Dependency>& dependencies(const Rules& rules, const db::Derivations& derivations,
                                                std::size_t rule) {
  const auto found = derivations.find(rule);
  return found == derivations.end() ? rules[rule].on : found->second.on;
}

const db::Placeholder* derived_placeholder(const db::Derivations& derivations, std::size_t rule, std::size_t place) {
  const auto found = derivations.find(rule);
  return found == derivations.end() || found->second.placeholders.empty() ? nullptr
                                                                          : &found->second.placeholders[place];
}

db::Binding binding_of(const Rules& rules, const db::Schema& schema, model::LookupId id, std::size_t place) {
  using enum db::Binding::From;
  const db::Dependency& dependency = dependency_of(rules, schema, id);
  if (dependency.derived) return dependency.bindings[place];
  const std::string& name = rules[id.rule].key.placeholders()[place];
  if (is_undescribed(schema, id) || find_column(via_columns(schema, id), name) != nullptr) return {via, name};
  const db::Placeholder* derived = derived_placeholder(schema.derivations, id.rule, place);
  if (derived == nullptr || !derived->used || derived->bound) return {row, name};
  // It is a parameter that the SQL sets equal to no column. A `via` stands in for all that was derived for its table.
  const model::Table& table = schema.tables.at(dependency.table);
  const bool lacks_it = table.exists() && find_column(table.columns, name) == nullptr;
  const bool replaces = dependency.via && schema.derivations.at(id.rule).read.contains(dependency.table);
  return lacks_it || replaces ? db::Binding() : db::Binding{row, name};
}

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
  const db::Dependency& dependency = dependency_of(rules, schema, id);
  std::set<std::string> columns(dependency.columns.begin(), dependency.columns.end());
  if (dependency.via) columns.insert(dependency.via->parameters().begin(), dependency.via->parameters().end());
  for (std::size_t place = 0; place < rules[id.rule].key.placeholders().size(); ++place) {
    db::Binding binding = binding_of(rules, schema, id, place);
    if (binding.from == db::Binding::From::row) columns.insert(std::move(binding.column));
  }
  return columns;
}

const model::Column* placeholder_source(const Rules& rules, const db::Schema& schema, model::LookupId id,
                                        std::size_t place) {
  const db::Binding binding = binding_of(rules, schema, id, place);
  if (binding.from == db::Binding::From::nowhere) return nullptr;
  return find_column(binding.from == db::Binding::From::via
                         ? via_columns(schema, id)
                         : schema.tables.at(dependency_of(rules, schema, id).table).columns,
                     binding.column);
}

std::vector<std::optional<std::string>> placeholder_shapes(const Rules& rules, const db::Schema& schema,
                                                           std::size_t rule) {
  std::vector<std::optional<std::string>> shapes;
  for (std::size_t place = 0; place < rules[rule].key.placeholders().size(); ++place) {
    std::optional<std::string>& shape = shapes.emplace_back(shape_by_name(rules, schema, rule, place));
    const db::Placeholder* derived = derived_placeholder(schema.derivations, rule, place);
    if (derived == nullptr) continue;
    // A key that is spelled unlike the column which binds it would never be dropped. Otherwise the user's word counts,
    // so that no further keys become the rule's.
    const bool overrules = derived->bound && derived->shape != model::kAnything;
    if (overrules || (!shape && (derived->used || rules[rule].on.empty()))) shape = derived->shape;
  }
  return shapes;
}

std::vector<bool> open_placeholders(const Rules& rules, const db::Schema& schema, std::size_t rule) {
  std::vector<bool> open(rules[rule].key.placeholders().size(), true);
  for (std::size_t index = 0; index < dependencies(rules, schema.derivations, rule).size(); ++index) {
    for (std::size_t place = 0; place < open.size(); ++place) {
      if (binding_of(rules, schema, {rule, index}, place).from != db::Binding::From::nowhere) open[place] = false;
    }
  }
  return open;
}

bool drops_groups(const db::Schema& schema, std::size_t rule) {
  const auto found = schema.derivations.find(rule);
  if (found == schema.derivations.end()) return false;
  const auto is_wide = [](const db::Dependency& entry) {
    return std::ranges::count(entry.bindings, db::Binding::From::nowhere, &db::Binding::from) > 0;
  };
  const auto is_open = [](const db::Placeholder& placeholder) { return placeholder.used && !placeholder.bound; };
  return std::ranges::any_of(found->second.on, is_wide) || std::ranges::any_of(found->second.placeholders, is_open);
}

std::string why_uncached(const db::Schema& schema, std::size_t rule) {
  const auto found = schema.derivations.find(rule);
  if (found == schema.derivations.end()) return {};
  if (!found->second.problem.empty()) return found->second.problem;
  for (const std::string& name : found->second.read) {
    const auto table = schema.tables.find(name);
    if (table == schema.tables.end() || table->second.blind.empty()) continue;
    return fmt::format("it reads {}, and {}. Run `freshet setup`, and then `freshet check`.", quoted(name),
                       table->second.blind);
  }
  return {};
}

std::string uncached_problem(std::string_view rule, std::string_view why) {
  return fmt::format("the rule {} is not cached: {}", quoted(rule), one_line(why));
}

std::string misfit_problem(std::string_view rule, std::string_view why) {
  return fmt::format("the rule {} no longer fits the schema, so changes drop more of its keys: {}", quoted(rule),
                     one_line(why));
}

std::vector<std::string> derivation_misfits(const Rules& rules, const db::Schema& schema) {
  std::vector<std::string> misfits;
  for (const auto& [rule, derivation] : schema.derivations) {
    if (derivation.broken && rules[rule].on.empty())
      misfits.push_back(fmt::format("{}: {}", rules[rule].where, one_line(derivation.problem)));
  }
  return misfits;
}

db::Diagnosis derivation_diagnosis(const Rules& rules, const db::Schema& schema) {
  db::Diagnosis diagnosis;
  for (const auto& [rule, derivation] : schema.derivations) {
    diagnosis.warnings.insert(diagnosis.warnings.end(), derivation.warnings.begin(), derivation.warnings.end());
    if (derivation.problem.empty()) continue;
    diagnosis.problems.push_back(
        fmt::format("{}: {}", rules[rule].where, uncached_problem(rules[rule].name, derivation.problem)));
  }
  return diagnosis;
}

std::vector<std::string> unbound_names(const Rules& rules, const db::Schema& schema, std::size_t rule) {
  std::vector<std::string> problems;
  for (std::size_t index = 0; index < dependencies(rules, schema.derivations, rule).size(); ++index)
    check_dependency(rules, schema, {rule, index}, problems);
  return problems;
}

std::vector<std::string> unbound_names(const Rules& rules, const db::Schema& schema) {
  std::vector<std::string> problems;
  for (std::size_t rule = 0; rule < rules.size(); ++rule)
    std::ranges::move(unbound_names(rules, schema, rule), std::back_inserter(problems));
  std::ranges::move(derivation_misfits(rules, schema), std::back_inserter(problems));
  return problems;
}

void require_unblocked(const Rules& rules, const db::Schema& schema) {
  for (const auto& [id, lookup] : schema.lookups) {
    if (!lookup.blocked || dependency_of(rules, schema, id).derived) continue;
    throw Error(
        fmt::format("{}: another transaction has locked a table that this `via` reads. Try again once it has ended.",
                    dependency_of(rules, schema, id).where));
  }
  for (const auto& [rule, derivation] : schema.derivations) {
    if (!derivation.blocked || !derivation.meaning.empty() || !rules[rule].on.empty()) continue;
    throw Error(
        fmt::format("{}: another transaction has locked a table that this rule reads. Try again once it has ended.",
                    rules[rule].where));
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
  for (const db::SqlTemplate& sql : rule.reads) model::append_record(text, {"reads", sql.text()});
  for (const std::string& item : std::set(rule.ignore.begin(), rule.ignore.end()))
    model::append_record(text, {"ignore", item});
  for (const auto& [name, tables] : rule.functions) model::append_record(text, {"function", name, join(tables, "\n")});
  return digest(text + join({dependencies.begin(), dependencies.end()}, ""));
}

}  // namespace freshet::rules
