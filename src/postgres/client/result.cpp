#include "postgres/client/result.h"

#include <fmt/core.h>
#include <libpq-fe.h>

#include "base/text.h"

namespace freshet::postgres {

Result::Result(pg_result* result) : result_(result, PQclear) {}

std::size_t Result::rows() const {
  return static_cast<std::size_t>(PQntuples(get()));
}

std::size_t Result::columns() const {
  return static_cast<std::size_t>(PQnfields(get()));
}

std::string Result::column_name(std::size_t column) const {
  if (column >= columns()) throw FormatError("PostgreSQL sent fewer columns than expected");
  return PQfname(get(), static_cast<int>(column));
}

Oid Result::column_type(std::size_t column) const {
  return PQftype(get(), static_cast<int>(column));
}

std::optional<std::string_view> Result::value(std::size_t row, std::size_t column) const {
  if (row >= rows() || column >= columns()) throw FormatError("PostgreSQL sent fewer values than expected");
  const int y = static_cast<int>(row);
  const int x = static_cast<int>(column);
  if (PQgetisnull(get(), y, x) != 0) return std::nullopt;
  return std::string_view(PQgetvalue(get(), y, x), static_cast<std::size_t>(PQgetlength(get(), y, x)));
}

std::int64_t Result::number(std::size_t row, std::size_t column) const {
  const std::string_view digits = value(row, column).value_or("0");
  const auto parsed = parse_integer<std::int64_t>(digits);
  if (!parsed) throw FormatError(fmt::format("PostgreSQL sent {} in place of a number", quoted(digits)));
  return *parsed;
}

std::optional<std::uint64_t> Result::count() const {
  return parse_integer<std::uint64_t>(PQcmdTuples(get()));
}

std::vector<db::Values> Result::all() const {
  std::vector<db::Values> values(rows());
  for (std::size_t row = 0; row < values.size(); ++row) {
    for (std::size_t column = 0; column < columns(); ++column) values[row].emplace_back(value(row, column));
  }
  return values;
}

}  // namespace freshet::postgres
