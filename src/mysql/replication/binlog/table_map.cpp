#include "mysql/replication/binlog/table_map.h"

#include <algorithm>
#include <array>

namespace freshet::mysql::binlog {
namespace {

using ColumnList = std::vector<LoggedColumn*>;

constexpr std::size_t kMostColumns = 4096;
constexpr std::size_t kMostLabels = 65'535;

void require_sound_map(bool holds) {
  if (!holds) throw FormatError("a table's description in the binlog is malformed");
}

/// The real type is in the first byte, which also lends two bits to the length.
bool read_string_layout(LoggedColumn& column, Bytes& metadata) {
  using enum LoggedType;
  const unsigned first = metadata.byte();
  column.type = static_cast<LoggedType>(first | 0x30U);
  column.size = (~first & 0x30U) << 4U | metadata.byte();
  if (column.type == fixed_string) {
    column.length_size = column.size > 255 ? 2 : 1;
    return true;
  }
  require_sound_map(column.size >= 1 && column.size <= 8);
  return column.type == enumeration || column.type == set;
}

/// Returns false for an unknown type, after which the rest of `metadata` cannot be read.
bool read_layout(LoggedColumn& column, Bytes& metadata) {
  using enum LoggedType;
  const auto sized = [&column](unsigned size) {
    column.size = size;
    return true;
  };
  switch (column.type) {
    case tiny_int:
    case year:
      return sized(1);
    case small_int:
      return sized(2);
    case medium_int:
    case date:
    case old_time:
      return sized(3);
    case plain_int:
    case old_timestamp:
      return sized(4);
    case big_int:
    case old_datetime:
      return sized(8);
    case single_float:
    case double_float:
      metadata.byte();
      return sized(column.type == single_float ? 4 : 8);
    case time:
    case timestamp:
    case datetime:
      column.scale = metadata.byte();
      require_sound_map(column.scale <= 6);
      return sized((column.type == time ? 3 : column.type == timestamp ? 4 : 5) + (column.scale + 1) / 2);
    case decimal:
      column.precision = metadata.byte();
      column.scale = metadata.byte();
      require_sound_map(column.precision > 0 && column.scale <= column.precision);
      return sized(decimal_size(column.precision - column.scale) + decimal_size(column.scale));
    case bit:
      column.size = metadata.byte() == 0 ? 0 : 1;
      return sized(column.size + metadata.byte());
    case varchar:
    case compressed_varchar:
      column.length_size = metadata.number(2) > 255 ? 2 : 1;
      return true;
    case blob:
    case compressed_blob:
    case json:
    case geometry:
      column.length_size = metadata.byte();
      require_sound_map(column.length_size >= 1 && column.length_size <= 4);
      return true;
    case fixed_string:
      return read_string_layout(column, metadata);
    default:
      return false;
  }
}

ColumnList of_types(std::vector<LoggedColumn>& columns, const std::vector<LoggedType>& types) {
  ColumnList chosen;
  for (LoggedColumn& column : columns) {
    if (std::ranges::find(types, column.type) != types.end()) chosen.push_back(&column);
  }
  return chosen;
}

void read_signs(const ColumnList& numbers, Bytes field) {
  const std::string_view bitmap = field.bitmap(numbers.size());
  // This bitmap alone begins at the high bit.
  for (std::size_t index = 0; index < numbers.size(); ++index) numbers[index]->is_unsigned = bit_at(bitmap, index ^ 7U);
}

void read_collations(const ColumnList& texts, Bytes field, bool has_default) {
  const auto usual = has_default ? static_cast<unsigned>(field.packed()) : 0;
  for (LoggedColumn* column : texts) column->collation = has_default ? usual : static_cast<unsigned>(field.packed());
  while (!field.done()) {
    const std::uint64_t index = field.packed();
    require_sound_map(has_default && index < texts.size());
    texts[index]->collation = static_cast<unsigned>(field.packed());
  }
}

void read_labels(const ColumnList& lists, Bytes field) {
  for (LoggedColumn* column : lists) {
    const std::uint64_t count = field.packed();
    require_sound_map(count <= kMostLabels);
    column->labels.clear();
    while (column->labels.size() < count) column->labels.emplace_back(field.packed_string());
  }
}

/// Each field has an entry only for the columns of certain types. Returns whether the names were among them.
bool read_optional_fields(std::vector<LoggedColumn>& columns, Bytes fields, Flavour flavour) {
  using enum LoggedType;
  enum Field : std::uint8_t {
    signs = 1,
    usual_collation,
    collations,
    names,
    set_labels,
    enum_labels,
    usual_label_collation = 10,
    label_collations
  };
  std::vector<LoggedType> texts{fixed_string, varchar, blob, compressed_varchar, compressed_blob};
  if (flavour == Flavour::mariadb) texts.push_back(geometry);
  bool named = false;
  while (!fields.done()) {
    const unsigned kind = fields.byte();
    Bytes field(fields.packed_string());
    if (kind == signs) {
      read_signs(of_types(columns, {tiny_int, small_int, medium_int, plain_int, big_int, decimal, single_float,
                                    double_float, year}),
                 field);
    } else if (kind == usual_collation || kind == collations) {
      read_collations(of_types(columns, texts), field, kind == usual_collation);
    } else if (kind == usual_label_collation || kind == label_collations) {
      read_collations(of_types(columns, {enumeration, set}), field, kind == usual_label_collation);
    } else if (kind == set_labels || kind == enum_labels) {
      read_labels(of_types(columns, {kind == set_labels ? set : enumeration}), field);
    } else if (kind == names) {
      for (LoggedColumn& column : columns) column.name = field.packed_string();
      named = true;
    }
  }
  return named;
}

}  // namespace

void LoggedColumn::assume_fraction(unsigned digits) {
  using enum LoggedType;
  constexpr std::array<unsigned, 7> kTimeSizes{3, 4, 4, 5, 5, 5, 6};
  constexpr std::array<unsigned, 7> kDatetimeSizes{8, 6, 6, 7, 7, 7, 8};
  if (digits > 6 || (type != old_time && type != old_datetime && type != old_timestamp)) return;
  scale = digits;
  size = type == old_timestamp ? 4 + (digits + 1) / 2 : (type == old_time ? kTimeSizes : kDatetimeSizes)[digits];
}

unsigned decimal_size(unsigned digits) {
  return digits / 9 * 4 + (digits % 9 + 1) / 2;
}

TableMap::TableMap(std::string_view body) : rest_(body) {
  id_ = rest_.number(6);
  rest_.take(2);  // Flags.
  for (std::string_view* name : {&schema_, &table_}) {
    *name = rest_.packed_string();
    rest_.byte();
  }
}

std::optional<std::vector<LoggedColumn>> TableMap::columns(Flavour flavour) const {
  Bytes fields = rest_;
  const std::string_view types = fields.packed_string();
  require_sound_map(types.size() <= kMostColumns);
  Bytes metadata(fields.packed_string());
  std::vector<LoggedColumn> columns;
  for (const char type : types) {
    columns.push_back({.type = static_cast<LoggedType>(type), .signs_zero = flavour == Flavour::mysql});
    if (!read_layout(columns.back(), metadata)) return std::nullopt;
  }
  require_sound_map(metadata.done());
  fields.bitmap(columns.size());  // Which can be NULL.
  if (!read_optional_fields(columns, fields, flavour)) return std::nullopt;
  return columns;
}

}  // namespace freshet::mysql::binlog
