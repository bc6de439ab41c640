#include "audit/compare/spelling.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>

#include "audit/compare/json_value.h"
#include "base/text.h"

namespace freshet::audit {
namespace {

using namespace std::string_view_literals;

std::optional<bool> truth_of(std::string_view text) {
  const std::string word = upper_case(text.substr(0, 6));
  if (word == "T" || word == "TRUE" || word == "1" || word == "\x01" || word == "\\X01") return true;
  if (word == "F" || word == "FALSE" || word == "0" || word == "\0"sv || word == "\\X00") return false;
  return std::nullopt;
}

struct SpelledTime {
  std::chrono::sys_seconds wall;
  std::string fraction;
  std::optional<std::chrono::minutes> offset;

  std::chrono::sys_seconds instant() const { return wall - offset.value_or(std::chrono::minutes(0)); }
};

std::optional<SpelledTime> read_time(std::string_view text) {
  using namespace std::chrono;
  static const re2::RE2 form(
      R"((\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d):(\d\d)(?:\.(\d{1,9}))? ?(Z|UTC|[-+])?(\d\d)?:?(\d\d)?)?)");
  std::array<std::string, 10> part;
  if (!re2::RE2::FullMatch({text.data(), text.size()}, form, part.data(), &part[1], &part[2], &part[3], &part[4],
                           &part[5], &part[6], &part[7], &part[8], &part[9])) {
    return std::nullopt;
  }
  const auto number = [&part](std::size_t index) { return parse_integer<std::uint16_t>(part.at(index)).value_or(0); };
  const year_month_day date{year(number(0)), month(number(1)), day(number(2))};
  if (!date.ok()) return std::nullopt;
  SpelledTime time{sys_days(date) + hours(number(3)) + minutes(number(4)) + seconds(number(5)), part[6]};
  if (!part[7].empty()) time.offset = (part[7] == "-" ? -1 : 1) * (hours(number(8)) + minutes(number(9)));
  return time;
}

bool same_time(std::string_view cached, std::string_view stored) {
  constexpr std::size_t kMillisDigits = 3;
  std::optional<SpelledTime> theirs = read_time(stored);
  std::optional<SpelledTime> ours = theirs ? read_time(cached) : std::nullopt;
  if (!ours) return false;
  const std::size_t digits = ours->fraction.size() == kMillisDigits ? kMillisDigits : 9;
  ours->fraction.resize(digits, '0');
  theirs->fraction.resize(digits, '0');
  const bool one_has_no_zone = !ours->offset || !theirs->offset;
  return ours->fraction == theirs->fraction &&
         (ours->instant() == theirs->instant() || (one_has_no_zone && ours->wall == theirs->wall));
}

bool same_time_of_day(std::string_view cached, std::string_view stored) {
  constexpr std::string_view kAnyDay = "2000-01-01 ";
  const bool may_be_one = stored.size() >= 8 && stored[2] == ':';
  return may_be_one && same_time(std::string(kAnyDay).append(cached), std::string(kAnyDay).append(stored));
}

/// Where there is no type for UUIDs, Django stores them without their dashes.
bool same_uuid(std::string_view cached, std::string_view stored) {
  if (cached.size() != 36 || stored.size() != 32) return false;
  return std::string(stored).insert(20, "-").insert(16, "-").insert(12, "-").insert(8, "-") == cached;
}

bool same_truth(std::string_view cached, std::string_view stored) {
  return truth_of(stored) && truth_of(cached) == truth_of(stored);
}

bool is_binary(std::string_view bytes) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r'; };
  return !is_utf8(bytes) || std::ranges::any_of(bytes, is_control);
}

}  // namespace

bool same_quantity(std::string_view cached, std::string_view stored) {
  return same_number(cached, stored) || same_truth(cached, stored);
}

bool same_but_for_form(std::string_view cached, std::string_view stored) {
  const bool is_bit = stored == "\x01" || stored == "\0"sv || stored.starts_with("\\x");
  if (is_bit) return same_truth(cached, stored) || stored == "\\x" + hex(cached);
  return same_time(cached, stored) || same_time_of_day(cached, stored) || same_uuid(cached, stored);
}

// Pickle, Marshal, Java's serialization, MessagePack and compression are binary. What is text is PHP's serialization,
// and gzip, Java's and pickle in Base64.
bool is_serialized(std::string_view bytes) {
  static const re2::RE2 text(R"((?s)(?:[idb]:[^;:]+;|N;|s:[0-9]+:".*";|a:[0-9]+:\{.*\}|[OC]:[0-9]+:".*\}|)"
                             R"((?:H4sI|rO0AB|gA[SW]V)[A-Za-z0-9+/=\s]+))");
  return is_binary(bytes) || re2::RE2::FullMatch({bytes.data(), bytes.size()}, text);
}

}  // namespace freshet::audit
