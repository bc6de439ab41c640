#include "derive/lookup.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace freshet::derive {
namespace {

/// Empty if no index would help.
std::string create_index(const Hop& hop, db::Dialect dialect) {
  std::vector<std::string> terms;
  terms.reserve(hop.conditions.size());
  for (const Hop::Condition& condition : hop.conditions) {
    const std::string term = index_term(*hop.table, condition.own, dialect);
    if (condition.own.wrapper.empty()) {
      terms.push_back(term);
    } else if (hop.table->can_index_expressions) {
      terms.push_back("(" + term + ")");
    }
  }
  if (terms.empty()) return {};
  return fmt::format(
      fmt::runtime(dialect == db::Dialect::mysql ? "ALTER TABLE {} ADD INDEX ({});" : "CREATE INDEX ON {} ({});"),
      hop.table->sql_name, join(terms, ", "));
}

/// MySQL prints an index's expression with parentheses and capitals of its own.
std::string gist_of(std::string_view term) {
  std::string gist = lower_case(term);
  std::erase_if(gist, [](char letter) { return letter == '(' || letter == ')' || letter == ' '; });
  return gist;
}

bool has_index_for(const Hop& hop, db::Dialect dialect) {
  return std::ranges::any_of(hop.conditions, [&](const Hop::Condition& condition) {
    const std::string term = index_term(*hop.table, condition.own, dialect);
    return std::ranges::any_of(hop.table->indexes, [&](const Index& index) {
      return index.terms.front() == term ||
             (dialect == db::Dialect::mysql && gist_of(index.terms.front()) == gist_of(term));
    });
  });
}

/// Each value that the lookup reads, as often as it does.
std::vector<Value> values_read(const Path& path) {
  std::vector<Value> values;
  for (const Hop& hop : path.hops) {
    for (const auto& [own, earlier] : hop.conditions) values.insert(values.end(), {own, earlier});
  }
  for (const std::optional<Value>& value : path.values) {
    if (value) values.push_back(*value);
  }
  return values;
}

/// Notes why, if the hop that gives `row` cannot be made.
bool can_make(Path& path, std::size_t row, db::Dialect dialect) {
  const Hop& hop = path.hops[row - 1];
  const auto is_unreadable = [&](const Value& value) {
    return value.row == row && !hop.table->columns[value.column].readable;
  };
  if (!hop.table->hidden.empty()) {
    path.why_wide = fmt::format("a lookup cannot go through {}, since {}", hop.table->name, hop.table->hidden);
  } else if (std::ranges::any_of(values_read(path), is_unreadable)) {
    path.why_wide = fmt::format("a lookup cannot go through {}, which Freshet may not read", hop.table->name);
  } else if (hop.table->large && !has_index_for(hop, dialect)) {
    path.why_wide = fmt::format("a lookup would scan all of {}", hop.table->name);
    path.wanted_index = create_index(hop, dialect);
  } else {
    return true;
  }
  return false;
}

void keep_rows(Path& path, const std::vector<bool>& kept) {
  std::vector<std::size_t> places(kept.size());
  std::vector<Hop> hops;
  for (std::size_t row = 1; row < kept.size(); ++row) {
    if (!kept[row]) continue;
    Hop& hop = hops.emplace_back(std::move(path.hops[row - 1]));
    places[row] = hops.size();
    for (auto& [own, earlier] : hop.conditions) {
      own.row = places[own.row];
      earlier.row = places[earlier.row];
    }
  }
  path.hops = std::move(hops);
  for (std::optional<Value>& value : path.values) {
    if (value) value->row = places[value->row];
  }
}

std::string sql_of(const Path& path, const Value& value, db::Dialect dialect) {
  const Column& column = path.table_of(value.row).columns[value.column];
  if (value.row > 0)
    return value.wrapper.around(fmt::format("t{}.{}", value.row, sql_identifier(column.name, dialect)));
  return value.wrapper.around(column.as_parameter.around(db::sql_parameter(column.name)));
}

/// DISTINCT would take two spellings of a value for one.
std::string spelling_of(const std::string& sql, db::Dialect dialect) {
  return fmt::format(
      fmt::runtime(dialect == db::Dialect::mysql ? "cast({} as binary)" : R"(pg_catalog.format('%s', {}) collate "C")"),
      sql);
}

}  // namespace

std::string index_term(const Table& table, const Value& value, db::Dialect dialect) {
  return value.wrapper.around(sql_identifier(table.columns[value.column].name, dialect));
}

void cut_slow_hops(Path& path, db::Dialect dialect) {
  std::vector<bool> possible(path.hops.size() + 1, true);
  for (std::size_t row = 1; row < possible.size(); ++row) {
    std::vector<Hop::Condition>& conditions = path.hops[row - 1].conditions;
    std::erase_if(conditions, [&possible](const Hop::Condition& each) { return !possible[each.earlier.row]; });
    possible[row] = !conditions.empty() && can_make(path, row, dialect);
  }
  std::vector<bool> needed(possible.size());
  for (std::optional<Value>& value : path.values) {
    if (value && !possible[value->row]) value.reset();
    if (value) needed[value->row] = true;
  }
  for (std::size_t row = path.hops.size(); row > 0; --row) {
    if (!needed[row]) continue;
    for (const Hop::Condition& condition : path.hops[row - 1].conditions) needed[condition.earlier.row] = true;
  }
  keep_rows(path, needed);
}

db::Dependency dependency_of(const Path& path, db::Dialect dialect) {
  db::Dependency dependency{.table = path.table->name, .derived = true};
  dependency.columns.reserve(path.watched.size());
  for (const std::size_t column : path.watched) dependency.columns.push_back(path.table->columns[column].name);
  std::vector<std::string> outputs;
  for (std::size_t place = 0; place < path.values.size(); ++place) {
    const std::optional<Value>& value = path.values[place];
    db::Binding& binding = dependency.bindings.emplace_back();
    if (!value) continue;
    if (value->row == 0 && value->wrapper.empty()) {
      binding = {db::Binding::From::row, path.table->columns[value->column].name};
      continue;
    }
    // The names do not depend on the rule, so that rules with the same path have the same query.
    binding = {db::Binding::From::via, fmt::format("v{}", outputs.size() + 1)};
    const std::string sql = sql_of(path, *value, dialect);
    outputs.push_back(fmt::format("{} as {}", sql, binding.column));
    if (!path.types[place]->prints_alike && !path.hops.empty())
      outputs.push_back(fmt::format("{} as {}_spelled", spelling_of(sql, dialect), binding.column));
  }
  if (outputs.empty()) return dependency;

  std::vector<std::string> tables;
  std::vector<std::string> conditions;
  for (const Hop& hop : path.hops) {
    tables.push_back(fmt::format("{} t{}", hop.table->sql_name, tables.size() + 1));
    for (const auto& [own, earlier] : hop.conditions)
      conditions.push_back(fmt::format("{} = {}", sql_of(path, own, dialect), sql_of(path, earlier, dialect)));
  }
  dependency.via.emplace(tables.empty() ? "select " + join(outputs, ", ")
                                        : fmt::format("select distinct {} from {} where {}", join(outputs, ", "),
                                                      join(tables, ", "), join(conditions, " and ")),
                         dialect);
  return dependency;
}

}  // namespace freshet::derive
