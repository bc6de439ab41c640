#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::mysql {

/// A column's type as the catalog has it, which is more than the binlog says.
struct ColumnType {
  enum class Family { integer, decimal, real, bit, year, date, time, datetime, labels, text, bytes, json, other };

  Family family = Family::other;
  std::string name;               ///< "int", "varchar", "uuid".
  std::optional<unsigned> width;  ///< The first number in its parentheses.
  std::optional<unsigned> scale;  ///< The second.
  bool zerofill = false;
  std::vector<std::string> labels;  ///< Of an ENUM or a SET, still with their backslash escapes.
  std::string collation;

  /// From the Type and Collation of SHOW FULL COLUMNS.
  static ColumnType parse(std::string_view type, std::string_view collation = {});

  /// The length that ZEROFILL pads to; zero without it.
  unsigned padded_width() const;

  /// A regular expression for all that the type can print.
  std::string shape() const;

  /// See model::Column::folds.
  bool folds() const;

  bool operator==(const ColumnType&) const = default;
};

/// Whether a value of `one` that the server takes to be equal to a value of `other` is also printed as that is.
bool equal_values_print_alike(const ColumnType& one, const ColumnType& other);

}  // namespace freshet::mysql
