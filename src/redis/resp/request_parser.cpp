#include "redis/resp/request_parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "redis/resp/resp.h"

namespace freshet::redis {
namespace {

constexpr std::size_t kArgumentOverhead = sizeof(std::string);
constexpr std::string_view kInlineSpace = " \t\r\n\v\f";

bool is_inline_space(char byte) {
  return kInlineSpace.find(byte) != std::string_view::npos;
}

/// Of a line such as "$5". As in Redis, it has no leading zero.
std::optional<std::int64_t> length_in(std::string_view line) {
  const std::string_view digits = line.substr(1);
  const bool is_padded = digits != "0" && (digits.starts_with('0') || digits.starts_with("-0"));
  return is_padded ? std::nullopt : parse_integer<std::int64_t>(digits);
}

/// Takes what follows a backslash in double quotes.
char take_escape(std::string_view& rest) {
  const auto code =
      rest.size() >= 3 && rest[0] == 'x' ? parse_integer<unsigned char>(rest.substr(1, 2), 16) : std::nullopt;
  const char letter = rest.front();
  rest.remove_prefix(code ? 3 : 1);
  if (code) return static_cast<char>(*code);
  const std::size_t known = std::string_view("nrtba").find(letter);
  return known == std::string_view::npos ? letter : "\n\r\t\b\a"[known];
}

void take_quoted(std::string_view& rest, char quote, std::string& word) {
  while (!rest.empty()) {
    char byte = rest.front();
    rest.remove_prefix(1);
    if (byte == quote) {
      if (rest.empty() || is_inline_space(rest.front())) return;
      break;
    }
    if (byte == '\\' && !rest.empty() && (quote == '"' || rest.front() == quote)) byte = take_escape(rest);
    word += byte;
  }
  throw FormatError("unbalanced quotes in request");
}

Request split_inline(std::string_view rest) {
  Request words;
  for (bool between = true; !rest.empty();) {
    const char byte = rest.front();
    rest.remove_prefix(1);
    if (std::exchange(between, is_inline_space(byte)) && !is_inline_space(byte)) words.emplace_back();
    if (byte == '"' || byte == '\'') {
      take_quoted(rest, byte, words.back());
    } else if (!between) {
      words.back() += byte;
    }
  }
  return words;
}

}  // namespace

std::size_t size_of(const Request& request) {
  std::size_t size = 0;
  for (const std::string& argument : request) size += kArgumentOverhead + argument.size();
  return size;
}

bool has_word(const Request& request, std::size_t place, std::string_view word) {
  return place < request.size() && request[place].size() == word.size() && upper_case(request[place]) == word;
}

std::optional<Request> RequestParser::parse(std::string_view& input) {
  while (!input.empty()) {
    if (bytes_missing_ > 0) {
      read_string(input);
    } else if (const std::optional<std::string_view> line = take_line(input)) {
      if (strings_missing_ > 0) {
        begin_string(*line);
      } else if (line->starts_with('*')) {
        begin_array(*line);
      } else {
        request_ = split_inline(*line);
        announce(1, size_of(request_));
      }
      line_.clear();
    }
    if (bytes_missing_ > 0 || strings_missing_ > 0 || request_.empty()) continue;
    announced_ = 0;
    return std::exchange(request_, {});
  }
  return std::nullopt;
}

std::optional<RequestParser::Get> RequestParser::peek_get(std::string_view input) const {
  constexpr std::string_view kUpper = "*2\r\n$3\r\nGET\r\n$";
  constexpr std::string_view kLower = "*2\r\n$3\r\nget\r\n$";
  constexpr std::string_view kLineEnd = "\r\n";
  constexpr std::size_t kMostDigits = 4;
  if (announced_ > 0 || !line_.empty() || !(input.starts_with(kUpper) || input.starts_with(kLower)))
    return std::nullopt;
  std::string_view rest = input.substr(kUpper.size());
  const std::string_view digits = rest.substr(0, std::min(kMostDigits, rest.substr(0, kMostDigits).find('\r')));
  const std::optional<std::size_t> size = parse_integer<std::size_t>(digits);
  rest.remove_prefix(digits.size());
  if (!size || (digits.size() > 1 && digits.starts_with('0')) || rest.size() < *size + 2 * kLineEnd.size() ||
      2 * kArgumentOverhead + 3 + *size > most_bytes_)
    return std::nullopt;
  const std::string_view key = rest.substr(kLineEnd.size(), *size);
  if (!rest.starts_with(kLineEnd) || !rest.substr(kLineEnd.size() + key.size()).starts_with(kLineEnd))
    return std::nullopt;
  return Get{key, input.size() - rest.size() + key.size() + 2 * kLineEnd.size()};
}

std::size_t RequestParser::held() const {
  const std::size_t known = line_.size() + announced_ - strings_missing_ * kArgumentOverhead;
  if (bytes_missing_ <= 2) return known;
  return known - (request_.back().size() + bytes_missing_ - 2) + request_.back().capacity();
}

std::optional<std::string_view> RequestParser::take_line(std::string_view& input) {
  const std::size_t end = input.find('\n');
  std::string_view line = input.substr(0, end);
  if (line_.size() + line.size() > kLongestLine) {
    if (strings_missing_ > 0) throw FormatError("too big bulk count string");
    throw FormatError((line_.empty() ? line : line_).starts_with('*') ? "too big mbulk count string"
                                                                      : "too big inline request");
  }
  input.remove_prefix(std::min(input.size(), line.size() + 1));
  if (end == std::string_view::npos || !line_.empty()) line = line_.append(line);
  if (end == std::string_view::npos) return std::nullopt;
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

void RequestParser::announce(std::size_t count, std::size_t each) {
  if (each > 0 && count > (most_bytes_ - announced_) / each) {
    throw FormatError(fmt::format("the request is over the gateway's max_request of {}", format_bytes(most_bytes_)));
  }
  announced_ += count * each;
}

void RequestParser::begin_array(std::string_view line) {
  constexpr std::size_t kUsualArguments = 16;
  const std::optional<std::int64_t> count = length_in(line);
  if (!count || *count > std::numeric_limits<std::int32_t>::max()) throw FormatError("invalid multibulk length");
  strings_missing_ = static_cast<std::size_t>(std::max<std::int64_t>(*count, 0));
  announce(strings_missing_, kArgumentOverhead);
  request_.reserve(std::min(strings_missing_, kUsualArguments));
}

void RequestParser::begin_string(std::string_view line) {
  if (!line.starts_with('$'))
    throw FormatError(fmt::format("expected '$', got '{}'", line.empty() ? ' ' : line.front()));
  constexpr std::int64_t kLongestForRedis = std::int64_t{512} << 20U;
  const std::int64_t length = length_in(line).value_or(-1);
  if (length < 0 || length > kLongestForRedis) throw FormatError("invalid bulk length");
  const auto size = static_cast<std::size_t>(length);
  announce(size, 1);
  request_.emplace_back();
  --strings_missing_;
  bytes_missing_ = size + 2;
}

void RequestParser::read_string(std::string_view& input) {
  const std::string_view bytes = input.substr(0, std::max<std::size_t>(bytes_missing_, 2) - 2);
  append_part(request_.back(), bytes, std::max<std::size_t>(bytes_missing_, 2) - 2 - bytes.size());
  input.remove_prefix(bytes.size());
  bytes_missing_ -= bytes.size();
  for (; bytes_missing_ > 0 && !input.empty(); --bytes_missing_) {
    if (input.front() != (bytes_missing_ == 2 ? '\r' : '\n'))
      throw FormatError("a string is longer than its length says");
    input.remove_prefix(1);
  }
}

}  // namespace freshet::redis
