#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mysql/client/flavour.h"
#include "mysql/replication/binlog/bytes.h"
#include "mysql/replication/binlog/context.h"

namespace freshet::mysql::binlog {

enum class LoggedType : std::uint8_t {
  tiny_int = 1,
  small_int = 2,
  plain_int = 3,
  single_float = 4,
  double_float = 5,
  old_timestamp = 7,
  big_int = 8,
  medium_int = 9,
  date = 10,
  old_time = 11,
  old_datetime = 12,
  year = 13,
  varchar = 15,
  bit = 16,
  timestamp = 17,
  datetime = 18,
  time = 19,
  compressed_blob = 140,
  compressed_varchar = 141,
  json = 245,
  decimal = 246,
  enumeration = 247,
  set = 248,
  blob = 252,
  fixed_string = 254,
  geometry = 255,
};

/// A column as it was when its rows were logged.
struct LoggedColumn {
  LoggedType type{};
  std::string name;
  unsigned size = 0;         ///< The bytes of a value; with a `length_size`, the most that a fixed_string has.
  unsigned length_size = 0;  ///< The bytes before a value that give its length, if that varies.
  unsigned precision = 0;    ///< Of a decimal.
  unsigned scale = 0;        ///< The digits after the point, of a decimal or of seconds.
  bool is_unsigned = false;
  bool signs_zero = true;  ///< MySQL prints a negative zero as such, and MariaDB does not.
  unsigned collation = kBinaryCollation;
  std::vector<std::string> labels;

  /// Moves `row` past one value that is not NULL, and returns it without its length.
  std::string_view take_value(Bytes& row) const { return row.take(length_size == 0 ? size : row.number(length_size)); }

  /// For the temporal types of MariaDB 5.3, whose size depends on digits that the log does not give.
  void assume_fraction(unsigned digits);
};

/// The bytes in which a decimal keeps `digits` on one side of its point.
unsigned decimal_size(unsigned digits);

/// The event that says how the rows that follow it are laid out. Its functions throw FormatError.
class TableMap {
 public:
  /// `body` must outlive this.
  explicit TableMap(std::string_view body);

  std::uint64_t id() const { return id_; }
  TableName name() const { return {std::string(schema_), std::string(table_)}; }

  /// Nothing if a type is unknown, or if the names were not logged.
  std::optional<std::vector<LoggedColumn>> columns(Flavour flavour) const;

 private:
  std::uint64_t id_;
  std::string_view schema_;
  std::string_view table_;
  Bytes rest_;
};

}  // namespace freshet::mysql::binlog
