#include "mysql/schema/definition.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "mysql/schema/sql_tokenizer.h"

namespace freshet::mysql {
namespace {

std::vector<std::string> read_column_list(SqlTokenizer& words) {
  std::vector<std::string> names;
  while (words.take_any({"(", ","})) names.push_back(words.identifier().value_or(""));
  words.take(")");
  return names;
}

ForeignKey read_foreign_key(SqlTokenizer& words, std::string_view schema) {
  ForeignKey key{.columns = read_column_list(words)};
  words.take("references");
  key.parent = words.table(schema).value_or(TableName());
  key.parent_columns = read_column_list(words);
  if (key.columns.size() != key.parent_columns.size()) throw FormatError("a foreign key's definition is malformed");
  while (!words.done() && !words.at_any({",", ")"})) {
    ForeignKey::Action* action = words.at("delete") ? &key.on_delete : words.at("update") ? &key.on_update : nullptr;
    words.next();
    if (action != nullptr && words.at("cascade")) *action = ForeignKey::Action::cascade;
    if (action != nullptr && words.take("set") && words.at("null")) *action = ForeignKey::Action::set_null;
  }
  return key;
}

/// Nothing, and `words` stays, unless it is at an index that keeps values in order.
std::optional<IndexDefinition> read_index(SqlTokenizer& words) {
  SqlTokenizer ahead = words;
  if (!ahead.take(",")) return std::nullopt;
  IndexDefinition index{.unique = ahead.take_any({"primary", "unique"})};
  if (!ahead.take("key")) return std::nullopt;
  while (!ahead.done() && !ahead.at("(")) ahead.next();
  while (ahead.take_any({"(", ","})) {
    const std::string_view expression = ahead.at("(") ? ahead.skip_term() : "()";
    index.expressions.emplace_back(expression.substr(1, expression.size() - 2));
    index.columns.push_back(index.expressions.back().empty() ? ahead.identifier().value_or("") : "");
    while (!ahead.done() && !ahead.at_any({",", ")"})) ahead.skip_term();
  }
  ahead.take(")");
  for (; !ahead.done() && !ahead.at_any({",", ")"}); ahead.skip_term()) {
    // MariaDB's long unique keys are the only ones that InnoDB really keeps as hashes.
    if (ahead.at_any({"invisible", "ignored"}) || (index.unique && ahead.at("hash"))) index.searchable = false;
  }
  words = ahead;
  return index.columns.empty() ? std::nullopt : std::optional(std::move(index));
}

std::vector<ColumnDefinition> read_columns(const Result& shown) {
  std::vector<ColumnDefinition> columns;
  for (std::size_t row = 0; row < shown.rows.size(); ++row) {
    const auto field = [&](std::string_view name) { return shown.text(row, shown.column({name})); };
    const std::string extra = folded(field("Extra"));
    const auto has = [&extra](std::string_view text) { return extra.find(text) != std::string::npos; };
    columns.push_back({.name = field("Field"),
                       .type = ColumnType::parse(field("Type"), field("Collation")),
                       .spelling = field("Type") + " " + field("Collation"),
                       .automatic = has(" generated") || has("on update"),
                       .in_key = field("Key") == "PRI",
                       .readable = field("Privileges").find("select") != std::string::npos,
                       .invisible = has("invisible")});
  }
  return columns;
}

void read_formulas(std::string_view create, std::vector<ColumnDefinition>& columns) {
  SqlTokenizer words(create);
  while (!words.done() && !words.at("(")) words.next();
  while (words.take_any({"(", ","})) {
    const std::string name = words.identifier().value_or("");
    while (!words.done() && !words.at_any({",", ")"})) {
      if (!words.take("always")) {
        words.skip_term();
      } else if (words.take("as") && words.at("(")) {
        const auto column = std::ranges::find(columns, name, &ColumnDefinition::name);
        if (column != columns.end()) column->formula = words.skip_term();
      }
    }
  }
}

std::vector<Result> show_table(Connection& connection, const TableName& name) {
  // The first statement waits for DDL that has the table locked. More may follow at once.
  for (int tries = 1;; ++tries) {
    try {
      return connection.query_each(fmt::format("show create table {0}; show full columns from {0}", name.sql()));
    } catch (const SqlError& error) {
      if (!error.in_ddl() || tries == 20) throw;
    }
  }
}

/// The server leaves the session's own database out of the names that it prints, even where they then mean another.
std::string show_view(Connection& connection, const TableName& name) {
  const std::string back = connection.database().empty() ? "do 0" : "use " + identifier(connection.database());
  try {
    return connection.query_each(fmt::format("use information_schema; show create table {}; {}", name.sql(), back))
        .at(1)
        .text(0, 1);
  } catch (const SqlError&) {
    connection.query(back);
    throw;
  }
}

}  // namespace

const ColumnDefinition* TableDefinition::column(std::string_view wanted) const {
  auto found = std::ranges::find(columns, wanted, &ColumnDefinition::name);
  if (found == columns.end()) {
    found = std::ranges::find(columns, folded(wanted), [](const auto& column) { return folded(column.name); });
  }
  return found == columns.end() ? nullptr : &*found;
}

bool TableDefinition::has_index_on(std::string_view wanted) const {
  return std::ranges::any_of(indexes, [&](const IndexDefinition& index) {
    return index.searchable && folded(index.columns.front()) == folded(wanted);
  });
}

bool TableDefinition::is_unique(const std::vector<std::string>& wanted) const {
  const auto is_wanted = [&](const std::string& indexed) {
    return std::ranges::any_of(wanted, [&](const std::string& one) { return folded(one) == folded(indexed); });
  };
  return std::ranges::any_of(indexes, [&](const IndexDefinition& index) {
    return index.unique && std::ranges::all_of(index.columns, is_wanted);
  });
}

void TableDefinition::read_statement(std::string_view create) {
  read_formulas(create, columns);
  if (const std::size_t clause = create.find(" PARTITION BY "); clause != std::string_view::npos)
    partitions = digest(create.substr(clause));
  // Every name in it is in backticks, so a bare word is a keyword.
  for (SqlTokenizer words(create); !words.done();) {
    if (std::optional<IndexDefinition> index = read_index(words)) {
      indexes.push_back(std::move(*index));
    } else if (words.take("foreign") && words.take("key")) {
      ForeignKey key = read_foreign_key(words, name.schema);
      if (key.on_delete != ForeignKey::Action::none || key.on_update != ForeignKey::Action::none) {
        cascades.push_back(std::move(key));
      }
    } else if (words.take("system_time") && words.at("(")) {
      row_end = read_column_list(words).back();
    } else if (words.take("with") && words.take("system") && row_end.empty()) {
      row_end = "row_end";
    } else if (words.take("engine") && words.take("=") && engine.empty()) {
      engine = words.next();
    } else if (words.take("sequence")) {
      is_sequence = words.at("=");
    } else {
      words.next();
    }
  }
}

TableDefinition read_definition(Connection& connection, const TableName& name) {
  TableDefinition table{.name = name};
  try {
    const std::vector<Result> shown = show_table(connection, name);
    table.state = shown[0].columns.at(0).name == "View" ? TableDefinition::State::view : TableDefinition::State::table;
    if (table.state == TableDefinition::State::view) {
      table.view = show_view(connection, name);
      return table;
    }
    table.columns = read_columns(shown[1]);
    table.read_statement(shown[0].text(0, 1));
  } catch (const SqlError& error) {
    constexpr unsigned kBrokenView = 1356;
    if (error.timed_out()) throw;
    if (error.code() == kBrokenView || std::string_view(error.what()).starts_with("SHOW VIEW")) {
      table.state = TableDefinition::State::view;
    } else if (error.denied()) {
      table.state = TableDefinition::State::denied;
    } else if (!error.missing()) {
      table.fault = error.what();
    }
  }
  return table;
}

}  // namespace freshet::mysql
