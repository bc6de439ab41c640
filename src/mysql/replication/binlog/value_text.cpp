#include "mysql/replication/binlog/value_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "mysql/replication/binlog/compression.h"
#include "mysql/replication/binlog/json.h"
#include "mysql/replication/binlog/numbers.h"
#include "mysql/replication/binlog/times.h"

namespace freshet::mysql::binlog {
namespace {

std::string inet4_text(std::string_view bytes) {
  const auto part = [bytes](std::size_t index) { return big_endian(bytes.substr(index, 1)); };
  return fmt::format("{}.{}.{}.{}", part(0), part(1), part(2), part(3));
}

/// Unlike inet_ntop(), MariaDB also leaves out a single group of zeros.
std::string inet6_text(std::string_view bytes) {
  constexpr std::size_t kGroups = 8;
  std::array<std::uint64_t, kGroups> groups{};
  std::size_t gap = kGroups;
  std::size_t gap_size = 0;
  for (std::size_t index = 0, zeros = 0; index < kGroups; ++index) {
    groups[index] = big_endian(bytes.substr(2 * index, 2));
    zeros = groups[index] == 0 ? zeros + 1 : 0;
    if (zeros <= gap_size) continue;
    gap_size = zeros;
    gap = index + 1 - zeros;
  }
  if (gap == 0 && gap_size == 6) return "::" + inet4_text(bytes.substr(12));
  if (gap == 0 && gap_size == 5 && groups[5] == 0xffff) return "::ffff:" + inet4_text(bytes.substr(12));
  return fmt::format("{:x}{}{:x}", fmt::join(groups.begin(), groups.begin() + gap, ":"), gap_size > 0 ? "::" : "",
                     fmt::join(groups.begin() + gap + gap_size, groups.end(), ":"));
}

/// BINARY is logged without the zeros at its end, and MariaDB's own types as BINARY.
std::string binary_text(const LoggedColumn& column, const ColumnType& type, std::string_view value) {
  std::string bytes(value);
  bytes.resize(std::max<std::size_t>(column.size, bytes.size()));
  if (type.name == "inet4" && bytes.size() == 4) return inet4_text(bytes);
  if (type.name == "inet6" && bytes.size() == 16) return inet6_text(bytes);
  if (type.name != "uuid" || bytes.size() != 16) return bytes;
  std::string text = hex(bytes);
  for (const std::size_t dash : {8U, 13U, 18U, 23U}) text.insert(dash, 1, '-');
  return text;
}

std::string year_text(const ColumnType& type, std::uint64_t since_1900) {
  if (type.width == 2U) return fmt::format("{:02}", since_1900 % 100);
  return fmt::format("{:04}", since_1900 == 0 ? 0 : 1900 + since_1900);
}

}  // namespace

bool ValuePrinter::append(const LoggedColumn& column, const ColumnType& type, std::string_view value,
                          std::string& out) const {
  using enum LoggedType;
  const std::size_t begin = out.size();
  switch (column.type) {
    case tiny_int:
    case small_int:
    case medium_int:
    case plain_int:
    case big_int:
      append_integer(column, value, out);
      break;
    case decimal:
      append_decimal(column, value, out);
      break;
    case single_float:
    case double_float:
      append_real(column, value, type.scale, out);
      break;
    case year:
      out += year_text(type, little_endian(value));
      return true;
    case date:
    case time:
    case datetime:
    case timestamp:
    case old_time:
    case old_datetime:
    case old_timestamp:
      append_temporal(column, value, out);
      return true;
    case enumeration:
    case set:
      return append_labels(column, little_endian(value), out);
    case fixed_string:
      if (column.collation != kBinaryCollation) return append_string(column, value, out);
      out += binary_text(column, type, value);
      return true;
    case compressed_blob:
    case compressed_varchar:
      return append_string(column, inflate_column(value, most_), out);
    case bit:
    case blob:
    case geometry:
    case varchar:
      return append_string(column, value, out);
    case json:
      return append_json(value, out);
  }
  const std::size_t printed = out.size() - begin;
  if (printed < type.padded_width()) out.insert(begin, type.padded_width() - printed, '0');
  return true;
}

bool ValuePrinter::append_string(const LoggedColumn& column, std::string_view text, std::string& out) const {
  if (column.collation != kBinaryCollation) return context_.append_text(column.collation, text, out);
  out += text;
  return true;
}

bool ValuePrinter::append_labels(const LoggedColumn& column, std::uint64_t number, std::string& out) const {
  const std::vector<std::string>& labels = column.labels;
  if (column.type == LoggedType::enumeration) {
    return number == 0 || (number <= labels.size() && append_string(column, labels[number - 1], out));
  }
  const std::size_t begin = out.size();
  for (std::size_t index = 0; number != 0; ++index, number >>= 1U) {
    if ((number & 1U) == 0) continue;
    if (out.size() > begin) out += ',';
    if (index >= labels.size() || !append_string(column, labels[index], out)) return false;
  }
  return true;
}

}  // namespace freshet::mysql::binlog
