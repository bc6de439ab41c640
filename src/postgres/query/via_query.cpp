#include "postgres/query/via_query.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "postgres/client/syntax.h"

namespace freshet::postgres {
namespace {

/// The first parameter numbers the changed rows, and each further one is an array of one column's values.
std::string batched_source(const std::string& query, std::size_t parameters) {
  std::string arrays = "$1::int[]";
  std::string names = "freshet_row";
  for (std::size_t index = 0; index < parameters; ++index) {
    arrays += fmt::format(", ${}::text[]", index + 2);
    names += fmt::format(", freshet_{}", index);
  }
  return fmt::format("unnest({}) as freshet_changed({}) cross join lateral ({}\n) as freshet_found", arrays, names,
                     query);
}

}  // namespace

std::optional<std::string> with_typed_parameters(const db::SqlTemplate& sql, const Catalog& catalog,
                                                 const std::vector<CatalogColumn>& columns,
                                                 const std::function<std::string(std::size_t)>& spell) {
  std::vector<std::string> types;
  for (const std::string& name : sql.parameters()) {
    const auto column = std::ranges::find(columns, name, &CatalogColumn::name);
    if (column == columns.end()) return std::nullopt;
    // Not the domain itself, whose constraints an old row need not meet.
    types.push_back(catalog.types.at(catalog.base_type(column->type)).name);
  }
  return sql.render([&](std::size_t index) { return fmt::format("({}::{})", spell(index), types[index]); });
}

ViaQuery::Subject ViaQuery::subject_of(const rules::Rule& rule, const db::Dependency& dependency) {
  return {dependency.table, dependency.via.value().text(),
          dependency.derived ? std::nullopt : std::optional(rule.key.placeholders())};
}

bool ViaQuery::is_wanted(const std::string& column) const {
  return !wanted_ || std::ranges::count(*wanted_, column) > 0;
}

void ViaQuery::describe(Connection& connection, const Catalog& catalog) {
  in_doubt_ = false;
  blocked_ = false;
  problem_ = "its table, or a column that it uses, does not exist";
  const auto root = catalog.roots.find(table_);
  if (root == catalog.roots.end()) return;
  const auto query = with_typed_parameters(via_, catalog, catalog.relations.at(root->second).columns,
                                           [](std::size_t index) { return fmt::format("freshet_{}", index); });
  if (!query) return;
  const std::string source = batched_source(*query, via_.parameters().size());
  try {
    const Result shape = connection.query("select freshet_found.* from " + source + " limit 0", bind({}));
    std::vector<ResultColumn> columns;
    std::string wanted = "freshet_row";
    for (std::size_t index = 0; index < shape.columns(); ++index) {
      const ResultColumn& column = columns.emplace_back(shape.column_name(index), shape.column_type(index));
      wanted += is_wanted(column.name) ? ", freshet_found." + identifier(column.name) : ", null";
    }
    const std::string sql = fmt::format("select {} from {} limit ", wanted, source);
    if (wanted_) connection.query(sql + "0", bind({}));
    sql_ = sql + std::to_string(db::kMostFoundRows + 1);
    columns_ = std::move(columns);
    problem_.clear();
  } catch (const SqlError& error) {
    problem_ = error.what();
    blocked_ = error.timed_out();
    in_doubt_ = true;
  }
}

std::vector<std::string> ViaQuery::bind(std::span<const db::Values> arguments) const {
  std::vector<std::string> numbers;
  numbers.reserve(arguments.size());
  for (std::size_t row = 0; row < arguments.size(); ++row) numbers.push_back(std::to_string(row));
  std::vector<std::string> parameters{"{" + join(numbers, ",") + "}"};
  for (std::size_t index = 0; index < via_.parameters().size(); ++index) {
    std::vector<std::optional<std::string_view>> values;
    for (const db::Values& row : arguments) values.emplace_back(row[index]);
    parameters.push_back(array_value(values));
  }
  return parameters;
}

std::vector<db::FoundRow> ViaQuery::run(Connection& connection, std::span<const db::Values> arguments) {
  if (!problem_.empty()) throw db::LookupError(problem_);
  const Instant began = rest_.begin();
  Result result;
  try {
    result = connection.query(sql_, bind(arguments));
  } catch (const SqlError& error) {
    if (error.timed_out()) rest_.timed_out(began, error);
    in_doubt_ = !error.timed_out();
    throw db::LookupError::from(error);
  }
  if (result.rows() > db::kMostFoundRows)
    throw db::LookupError(fmt::format("it found over {} rows", db::kMostFoundRows));
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    // The keys are right all the same, but the rule's pattern may no longer be.
    in_doubt_ = in_doubt_ || (is_wanted(columns_[index].name) && result.column_type(index + 1) != columns_[index].type);
  }
  std::vector<db::FoundRow> rows(result.rows());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    rows[row].asked = static_cast<std::size_t>(result.number(row, 0));
    for (std::size_t index = 0; index < columns_.size(); ++index)
      rows[row].values.emplace_back(result.value(row, index + 1));
  }
  return rows;
}

}  // namespace freshet::postgres
