#include "mysql/client/result.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "mysql/schema/table_name.h"

namespace freshet::mysql {

std::string Result::text(std::size_t row, std::size_t column) const {
  if (row >= rows.size() || column >= columns.size()) throw FormatError("the server's answer lacks a row or a column");
  return rows[row][column].value_or("");
}

std::uint64_t Result::number(std::size_t row, std::size_t column) const {
  const std::string digits = text(row, column);
  const auto value = parse_integer<std::uint64_t>(digits.empty() ? "0" : digits);
  if (!value) throw FormatError(fmt::format("the server answered {} where a number belongs", quoted(digits)));
  return *value;
}

std::size_t Result::column(std::initializer_list<std::string_view> names) const {
  const auto found = std::ranges::find_first_of(columns, names, {}, &Column::name);
  if (found == columns.end()) throw FormatError(fmt::format("the server's answer lacks {}", *names.begin()));
  return static_cast<std::size_t>(found - columns.begin());
}

std::string Result::setting(std::string_view name) const {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (folded(text(row, 0)) == name) return text(row, 1);
  }
  return {};
}

}  // namespace freshet::mysql
