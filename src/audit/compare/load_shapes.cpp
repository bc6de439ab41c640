#include "audit/compare/load_shapes.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace freshet::audit {
namespace {

constexpr std::string_view kSqlName = R"((?:[\pL_][\pL\pN_$]*|"[^"]+"|`[^`]+`))";

/// With control characters, which no name has, around the number of each parameter.
std::string with_marks(const db::SqlTemplate& load) {
  return load.render([](std::size_t index) { return fmt::format("\x01{}\x02", index); });
}

std::string folded_name(std::string name) {
  std::erase_if(name, [](char letter) { return letter == '"' || letter == '`'; });
  return upper_case(name);
}

bool goes_by(const NamedTable& table, const std::string& qualifier) {
  return qualifier.empty() || folded_name(table.alias) == folded_name(qualifier) ||
         folded_name("." + table.name).ends_with("." + folded_name(qualifier));
}

/// Adds the shape of each column that `comparison` can mean, and an empty one for a name that is no known column's.
void add_shapes(const std::string& sql, const re2::RE2& comparison, const std::vector<NamedTable>& tables,
                const db::Schema& schema, std::set<std::string>& shapes) {
  re2::StringPiece rest(sql);
  for (std::string qualifier, name; re2::RE2::FindAndConsume(&rest, comparison, &qualifier, &name);) {
    std::set<std::string> found;
    for (const NamedTable& table : tables) {
      if (!goes_by(table, qualifier)) continue;
      for (const model::Column& column : schema.tables.at(table.name).columns) {
        if (upper_case(column.name) == folded_name(name)) found.insert(column.shape);
      }
    }
    shapes.merge(found.empty() ? std::set<std::string>{""} : found);
  }
}

}  // namespace

std::vector<NamedTable> tables_named_in(const db::SqlTemplate& load) {
  static const re2::RE2 from(R"((?i)(\bfrom\b))");
  static const re2::RE2 table(fmt::format(R"((?i)(?:\b(?:from|join)\s+(?:only\s+)?|,\s*)({0}(?:\.{0})?))", kSqlName));
  static const re2::RE2 alias(fmt::format(R"((?i)\s+(?:as\s+)?({}))", kSqlName));
  const std::string sql = with_marks(load);
  std::vector<NamedTable> tables;
  re2::StringPiece word;
  if (!re2::RE2::PartialMatch(sql, from, &word)) return tables;
  re2::StringPiece rest(word.data());
  for (std::string name; re2::RE2::FindAndConsume(&rest, table, &name);) {
    re2::StringPiece after = rest;
    re2::RE2::Consume(&after, alias, &tables.emplace_back(NamedTable{name}).alias);
  }
  return tables;
}

std::vector<std::optional<model::Column>> placeholder_columns(const rules::Rule& rule, const db::Schema& schema) {
  const std::string sql = with_marks(*rule.load);
  const std::vector<NamedTable> tables = tables_named_in(*rule.load);
  const std::vector<std::string>& parameters = rule.load->parameters();
  const std::string column = fmt::format(R"((?:({0})\.)*({0}))", kSqlName);
  std::vector<std::optional<model::Column>> columns;
  for (const std::string& placeholder : rule.key.placeholders()) {
    const std::string mark =
        fmt::format(R"(\x01{}\x02)", std::ranges::find(parameters, placeholder) - parameters.begin());
    std::set<std::string> shapes;
    add_shapes(sql, fmt::format(R"({}\s*=\s*{})", column, mark), tables, schema, shapes);
    add_shapes(sql, fmt::format(R"({}\s*=\s*{})", mark, column), tables, schema, shapes);
    const bool is_known = shapes.size() == 1 && !shapes.begin()->empty();
    columns.push_back(is_known ? std::optional(model::Column{placeholder, *shapes.begin()}) : std::nullopt);
  }
  return columns;
}

}  // namespace freshet::audit
