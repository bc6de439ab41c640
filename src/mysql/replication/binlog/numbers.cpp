#include "mysql/replication/binlog/numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <iterator>

#include "base/text.h"

namespace freshet::mysql::binlog {
namespace {

/// A positive number as 0.DIGITS times ten to the `point`, with no zero at the end of the digits but for zero itself.
struct Digits {
  std::string digits;
  int point = 0;

  /// Rounded to `most` digits; by default, the fewest that read back as `value`.
  static Digits of(double value, std::optional<int> most = std::nullopt) {
    std::array<char, 40> buffer{};
    constexpr auto kFormat = std::chars_format::scientific;
    const char* end = most ? std::to_chars(buffer.begin(), buffer.end(), value, kFormat, *most - 1).ptr
                           : std::to_chars(buffer.begin(), buffer.end(), value, kFormat).ptr;
    const std::string_view text(buffer.data(), end);
    const std::size_t mark = text.find('e');
    const int exponent = parse_integer<int>(text.substr(mark + 2)).value_or(0);
    Digits result{std::string(text.substr(0, mark)), (text[mark + 1] == '-' ? -exponent : exponent) + 1};
    std::erase(result.digits, '.');
    while (result.digits.size() > 1 && result.digits.back() == '0') result.digits.pop_back();
    return result;
  }

  int size() const { return static_cast<int>(digits.size()); }

  void append_plain(int decimals, std::string& out) const {
    for (int at = std::min(point - 1, 0); at < point + decimals; ++at) {
      if (at == point) out += '.';
      out += at >= 0 && at < size() ? digits[static_cast<std::size_t>(at)] : '0';
    }
  }

  void append_general(std::string& out) const {
    if (point >= -14 && (point <= 15 || size() > point)) {
      append_plain(std::max(size() - point, 0), out);
    } else {
      fmt::format_to(std::back_inserter(out), "{}{}{}e{}", digits[0], size() > 1 ? "." : "", digits.substr(1),
                     point - 1);
    }
  }
};

}  // namespace

void append_integer(const LoggedColumn& column, std::string_view value, std::string& out) {
  const std::uint64_t number = little_endian(value);
  const std::size_t spare_bits = 64 - 8 * value.size();
  const fmt::format_int text = column.is_unsigned
                                   ? fmt::format_int(number)
                                   : fmt::format_int(static_cast<std::int64_t>(number << spare_bits) >> spare_bits);
  out.append(text.data(), text.size());
}

// Groups of nine digits take four bytes, and the odd digits at either end fewer. The top bit is set unless the number
// is negative, and then all other bits are inverted.
void append_decimal(const LoggedColumn& column, std::string_view value, std::string& out) {
  std::string plain(value);
  const bool negative = (plain[0] & 0x80) == 0;
  plain[0] = static_cast<char>(plain[0] ^ 0x80);
  for (char& byte : plain) byte = static_cast<char>(negative ? ~byte : byte);

  Bytes groups(plain);
  std::string digits;
  const auto read_group = [&](unsigned count) {
    if (count > 0)
      fmt::format_to(std::back_inserter(digits), "{:0{}}", big_endian(groups.take(decimal_size(count))), count);
  };
  const unsigned whole = column.precision - column.scale;
  read_group(whole % 9);
  for (unsigned left = whole / 9 + column.scale / 9; left > 0; --left) read_group(9);
  read_group(column.scale % 9);
  if (digits.size() != column.precision) throw FormatError("a decimal in the binlog is malformed");

  const std::size_t first = std::min<std::size_t>(digits.find_first_not_of('0'), whole);
  if (negative) out += '-';
  out += first == whole ? "0" : digits.substr(first, whole - first);
  if (column.scale > 0) out.append(1, '.').append(digits, whole);
}

void append_real(const LoggedColumn& column, std::string_view value, std::optional<unsigned> scale, std::string& out) {
  const std::uint64_t bits = little_endian(value);
  const bool single = value.size() == sizeof(float);
  const double number = single ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
  if (!std::isfinite(number)) throw FormatError("a floating-point number in the binlog is not finite");
  if (column.signs_zero ? std::signbit(number) : number < 0) out += '-';
  const double size = std::abs(number);
  if (!scale) {
    Digits::of(size, single ? std::optional(6) : std::nullopt).append_general(out);
  } else if (const Digits exact = Digits::of(size); exact.size() - exact.point <= static_cast<int>(*scale)) {
    exact.append_plain(static_cast<int>(*scale), out);
  } else {
    fmt::format_to(std::back_inserter(out), "{:.{}f}", size, *scale);
  }
}

}  // namespace freshet::mysql::binlog
