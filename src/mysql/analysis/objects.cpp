#include "mysql/analysis/objects.h"

#include <fmt/core.h>

#include "base/text.h"
#include "mysql/analysis/lexer.h"
#include "mysql/analysis/types.h"
#include "mysql/client/syntax.h"

namespace freshet::mysql::analysis {
namespace {

std::string why_never_logged(const TableDefinition& definition) {
  const std::string name = quoted(definition.name.text());
  if (is_system_schema(definition.name.schema)) return fmt::format("it reads {}, which is the server's own", name);
  if (definition.is_sequence) return fmt::format("it reads {}, which is a sequence", name);
  return why_rows_are_elsewhere(definition);
}

}  // namespace

std::string ObjectName::text() const {
  return (kind == Kind::function ? "function " : kind == Kind::procedure ? "procedure " : "view ") + name.text();
}

bool is_system_schema(std::string_view schema) {
  return folded(schema) == "information_schema" || is_listed(schema, "mysql performance_schema sys");
}

std::string why_rows_are_elsewhere(const TableDefinition& table) {
  if (!is_listed(folded(table.engine), "connect federated mrg_myisam spider performance_schema")) return {};
  return fmt::format("the {} engine keeps the rows of {} elsewhere", table.engine, quoted(table.name.text()));
}

derive::Table table_of(const TableDefinition& definition, const Naming& naming, bool large) {
  derive::Table table{.name = naming.in_rule(definition.name),
                      .sql_name = definition.name.sql(),
                      .schema = definition.name.schema,
                      .bare_name = definition.name.table,
                      .large = large,
                      .unlogged = why_never_logged(definition)};
  for (const ColumnDefinition& column : definition.columns) {
    table.columns.push_back({.name = column.name,
                             .type = type_of(column.type),
                             .as_parameter = parameter_wrapper(column.type),
                             .version = column.spelling + column.formula,
                             .readable = column.readable});
  }
  for (const IndexDefinition& index : definition.indexes) {
    if (!index.searchable) continue;
    derive::Index& described = table.indexes.emplace_back(derive::Index{.unique = index.unique});
    for (std::size_t place = 0; place < index.columns.size(); ++place) {
      const std::string& column = index.columns[place];
      described.terms.push_back(column.empty() ? index.expressions[place] : identifier(column));
    }
  }
  return table;
}

}  // namespace freshet::mysql::analysis
