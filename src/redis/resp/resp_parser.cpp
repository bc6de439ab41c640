#include "redis/resp/resp_parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace freshet::redis {
namespace {

constexpr std::string_view kRespLineEnd = "\r\n";
constexpr std::string_view kRespMarkers = "+-:$*_#,(!=%~>|";

std::string_view without_plus_sign(std::string_view number) {
  return number.starts_with('+') && !number.starts_with("+-") ? number.substr(1) : number;
}

std::size_t parse_resp_length(std::string_view text, std::size_t limit) {
  const auto length = parse_integer<std::size_t>(text);
  if (!length) throw FormatError("a RESP length is not a number");
  if (*length > limit) throw FormatError(fmt::format("a RESP length is above the limit of {}", limit));
  return *length;
}

Reply parse_resp_integer(std::string_view text) {
  const auto value = parse_integer<std::int64_t>(without_plus_sign(text));
  if (!value) throw FormatError("a RESP integer is not a 64-bit number");
  return {.type = Reply::Type::integer, .integer = *value};
}

Reply parse_resp_boolean(std::string_view text) {
  if (text != "t" && text != "f") throw FormatError("a RESP boolean is neither t nor f");
  return {.type = Reply::Type::boolean, .integer = text == "t" ? 1 : 0};
}

Reply parse_resp_real(std::string_view text) {
  const std::string_view number = without_plus_sign(text);
  double value = 0;
  if (number.empty() || std::from_chars(number.begin(), number.end(), value).ptr != number.end()) {
    throw FormatError("a RESP double is not a number");
  }
  return {.type = Reply::Type::real, .text = std::string(text)};
}

Reply parse_resp_big_number(std::string_view text) {
  const std::string_view digits = text.starts_with('-') ? text.substr(1) : without_plus_sign(text);
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos) {
    throw FormatError("a RESP big number is not a number");
  }
  return {.type = Reply::Type::big_number, .text = std::string(text)};
}

}  // namespace

std::optional<Reply> RespParser::parse(std::string_view& input) {
  while (!input.empty()) {
    std::optional<Reply> value = string_missing_ > 0 ? read_string(input) : read_line(input);
    if (value && !open_.empty()) value = place(std::move(*value));
    if (value) return value;
  }
  return std::nullopt;
}

std::optional<Reply> RespParser::read_line(std::string_view& input) {
  // Checked before the line is whole, since a peer that speaks another protocol may never end it.
  if (line_.empty() && kRespMarkers.find(input.front()) == std::string_view::npos) {
    throw FormatError(fmt::format("no RESP value begins with {}", quoted(input.substr(0, 1))));
  }
  const std::size_t end = input.find('\n');
  std::string_view line = end == std::string_view::npos ? input : input.substr(0, end + 1);
  if (line_.size() + line.size() > limits_.line_bytes) {
    throw FormatError(fmt::format("a RESP line is longer than {}", format_bytes(limits_.line_bytes)));
  }
  input.remove_prefix(line.size());
  if (end == std::string_view::npos || !line_.empty()) line = line_.append(line);
  if (end == std::string_view::npos) return std::nullopt;

  if (!line.ends_with(kRespLineEnd)) throw FormatError("a RESP line does not end with CR LF");
  line.remove_suffix(kRespLineEnd.size());
  std::optional<Reply> value = begin_value(line.front(), line.substr(1));
  line_.clear();
  return value;
}

std::optional<Reply> RespParser::read_string(std::string_view& input) {
  const std::size_t count = std::min(input.size(), string_missing_ - std::min(string_missing_, kRespLineEnd.size()));
  append_part(string_.text, input.substr(0, count),
              string_missing_ - count - std::min(string_missing_ - count, kRespLineEnd.size()));
  input.remove_prefix(count);
  string_missing_ -= count;
  for (; string_missing_ > 0; --string_missing_) {
    if (input.empty()) return std::nullopt;
    if (input.front() != kRespLineEnd[kRespLineEnd.size() - string_missing_]) {
      throw FormatError("a RESP string does not end where its length says");
    }
    input.remove_prefix(1);
  }
  return std::exchange(string_, {});
}

std::optional<Reply> RespParser::begin_value(char marker, std::string_view rest) {
  using Type = Reply::Type;
  switch (marker) {
    case '+':
      return Reply{.type = Type::status, .text = std::string(rest)};
    case '-':
      return Reply{.type = Type::error, .text = std::string(rest)};
    case ':':
      return parse_resp_integer(rest);
    case '#':
      return parse_resp_boolean(rest);
    case ',':
      return parse_resp_real(rest);
    case '(':
      return parse_resp_big_number(rest);
    case '$':
      return rest == "-1" ? Reply{} : begin_string(Type::bulk, rest);
    case '!':
      return begin_string(Type::error, rest);
    case '=':
      return begin_string(Type::verbatim, rest);
    case '*':
      return rest == "-1" ? Reply{} : begin_aggregate(Type::array, rest);
    case '%':
      return begin_aggregate(Type::map, rest);
    case '~':
      return begin_aggregate(Type::set, rest);
    case '>':
      return begin_aggregate(Type::push, rest);
    case '|':
      return begin_aggregate(Type::map, rest, /*is_attribute=*/true);
    default:  // Of the markers, only '_' is left.
      if (!rest.empty()) throw FormatError("a RESP null has content");
      return Reply{};
  }
}

std::optional<Reply> RespParser::begin_string(Reply::Type type, std::string_view length) {
  string_.type = type;
  string_missing_ = parse_resp_length(length, limits_.string_bytes) + kRespLineEnd.size();
  return std::nullopt;
}

std::optional<Reply> RespParser::begin_aggregate(Reply::Type type, std::string_view length, bool is_attribute) {
  const std::size_t count = parse_resp_length(length, limits_.elements) * (type == Reply::Type::map ? 2 : 1);
  if (open_.size() == limits_.depth) {
    throw FormatError(fmt::format("RESP values are nested more than {} deep", limits_.depth));
  }
  if (count > 0) {
    open_.push_back({.value = {.type = type}, .missing = count, .is_attribute = is_attribute});
    // Not all of `count`, which a peer can claim without sending anything.
    open_.back().value.elements.reserve(std::min<std::size_t>(count, 8));
  } else if (!is_attribute) {
    return Reply{.type = type};
  }
  return std::nullopt;
}

std::optional<Reply> RespParser::place(Reply value) {
  while (!open_.empty()) {
    OpenAggregate& innermost = open_.back();
    innermost.value.elements.push_back(std::move(value));
    if (--innermost.missing > 0) return std::nullopt;
    const bool is_attribute = innermost.is_attribute;
    value = std::move(innermost.value);
    open_.pop_back();
    if (is_attribute) return std::nullopt;
  }
  return value;
}

}  // namespace freshet::redis
