#include "mysql/replication/binlog/times.h"

#include <fmt/format.h>

#include <array>
#include <chrono>
#include <iterator>

namespace freshet::mysql::binlog {
namespace {

constexpr std::array<std::uint64_t, 7> kPowersOfTen{1, 10, 100, 1'000, 10'000, 100'000, 1'000'000};

/// The server allows zero for any part, so this is no date of the calendar.
struct Moment {
  bool negative = false;
  std::uint64_t year = 0;
  std::uint64_t month = 0;
  std::uint64_t day = 0;
  std::uint64_t hour = 0;
  std::uint64_t minute = 0;
  std::uint64_t second = 0;
  std::uint64_t fraction = 0;  ///< In as many digits as the column has.
};

/// Removes the lowest digit of `number` in base `base`, and returns it.
std::uint64_t pop_digit(std::uint64_t& number, std::uint64_t base) {
  const std::uint64_t digit = number % base;
  number /= base;
  return digit;
}

/// Every format is a number in mixed bases. These are those of the second, the minute, the hour, the day and the month;
/// a time has only the first two.
Moment unpack_moment(std::int64_t signed_number, std::uint64_t fraction_base,
                     std::initializer_list<std::uint64_t> bases) {
  Moment moment{.negative = signed_number < 0};
  std::uint64_t number =
      moment.negative ? -static_cast<std::uint64_t>(signed_number) : static_cast<std::uint64_t>(signed_number);
  moment.fraction = pop_digit(number, fraction_base);
  const std::array parts{&moment.second, &moment.minute, &moment.hour, &moment.day, &moment.month, &moment.year};
  std::size_t part = 0;
  for (const std::uint64_t base : bases) *parts[part++] = pop_digit(number, base);
  *parts[part] = number;
  return moment;
}

Moment from_unix_time(std::string_view seconds_bytes, bool big, std::uint64_t fraction) {
  std::uint64_t seconds = big ? big_endian(seconds_bytes) : little_endian(seconds_bytes);
  if (seconds == 0 && fraction == 0) return {};
  Moment moment{.second = pop_digit(seconds, 60), .fraction = fraction};
  moment.minute = pop_digit(seconds, 60);
  moment.hour = pop_digit(seconds, 24);
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(seconds))};
  moment.year = static_cast<std::uint64_t>(static_cast<int>(date.year()));
  moment.month = static_cast<unsigned>(date.month());
  moment.day = static_cast<unsigned>(date.day());
  return moment;
}

/// Big-endian, with the top bit inverted so that it sorts. Each byte of the fraction holds two digits.
Moment read_moment(const LoggedColumn& column, std::string_view value) {
  const std::uint64_t fraction_base = std::uint64_t{1} << (column.scale + 1) / 2 * 8;
  const auto number = static_cast<std::int64_t>(big_endian(value) - (std::uint64_t{1} << (8 * value.size() - 1)));
  Moment moment = column.type == LoggedType::time ? unpack_moment(number, fraction_base, {64, 64})
                  : column.type == LoggedType::datetime
                      ? unpack_moment(number, fraction_base, {64, 64, 32, 32, 13})
                      : from_unix_time(value.substr(0, 4), true, big_endian(value.substr(4)));
  moment.fraction /= column.scale % 2 == 1 ? 10 : 1;
  return moment;
}

/// Decimal digits; or with a fraction, which only MariaDB has, a count of its units.
Moment read_old_moment(const LoggedColumn& column, std::string_view value) {
  const std::uint64_t unit = kPowersOfTen[column.scale];
  const bool whole = column.scale == 0;
  if (column.type == LoggedType::old_timestamp)
    return from_unix_time(value.substr(0, 4), !whole, big_endian(value.substr(4)));
  if (column.type == LoggedType::old_datetime) {
    return whole ? unpack_moment(static_cast<std::int64_t>(little_endian(value)), 1, {100, 100, 100, 100, 100})
                 : unpack_moment(static_cast<std::int64_t>(big_endian(value)), unit, {60, 60, 24, 32, 13});
  }
  constexpr std::uint64_t kZeroSeconds = std::uint64_t{839} * 3600;
  return whole ? unpack_moment(static_cast<std::int64_t>(little_endian(value) << 40U) >> 40U, 1, {100, 100})
               : unpack_moment(static_cast<std::int64_t>(big_endian(value) - kZeroSeconds * unit), unit, {60, 60});
}

}  // namespace

void append_temporal(const LoggedColumn& column, std::string_view value, std::string& out) {
  const auto to = std::back_inserter(out);
  if (column.type == LoggedType::date) {
    const std::uint64_t number = little_endian(value);
    fmt::format_to(to, "{:04}-{:02}-{:02}", number >> 9U, number >> 5U & 15U, number & 31U);
    return;
  }
  const bool old = column.type == LoggedType::old_time || column.type == LoggedType::old_datetime ||
                   column.type == LoggedType::old_timestamp;
  const Moment moment = old ? read_old_moment(column, value) : read_moment(column, value);
  if (column.type != LoggedType::time && column.type != LoggedType::old_time) {
    fmt::format_to(to, "{:04}-{:02}-{:02} ", moment.year, moment.month, moment.day);
  }
  fmt::format_to(to, "{}{:02}:{:02}:{:02}", moment.negative ? "-" : "", moment.hour, moment.minute, moment.second);
  if (column.scale > 0) fmt::format_to(to, ".{:0{}}", moment.fraction, column.scale);
}

}  // namespace freshet::mysql::binlog
