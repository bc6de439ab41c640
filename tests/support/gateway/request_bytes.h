#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "redis/resp/request_parser.h"

namespace freshet::support {

struct ParsedRequests {
  std::vector<redis::Request> requests;
  std::string refusal;

  bool operator==(const ParsedRequests&) const = default;
};

inline constexpr std::size_t kLargestTestRequest = 2000;

/// Parses `bytes` as if they came `piece` at a time.
inline ParsedRequests parse_in_pieces(std::string_view bytes, std::size_t piece) {
  ParsedRequests parsed;
  redis::RequestParser parser(kLargestTestRequest);
  try {
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
      std::string_view input = bytes.substr(at, piece);
      while (std::optional<redis::Request> request = parser.parse(input))
        parsed.requests.push_back(std::move(*request));
    }
  } catch (const FormatError& error) {
    parsed.refusal = error.what();
  }
  return parsed;
}

/// Whether, wherever a read of `bytes` ends, the next one is a GET to peek_get() only if it is the same to parse().
inline bool peeking_agrees(std::string_view bytes) {
  redis::RequestParser parser(kLargestTestRequest);
  for (; !bytes.empty(); bytes.remove_prefix(1)) {
    if (const std::optional<redis::RequestParser::Get> get = parser.peek_get(bytes)) {
      std::string_view rest = bytes;
      const std::optional<redis::Request> request = redis::RequestParser(parser).parse(rest);
      if (!request || request->size() != 2 || upper_case(request->front()) != "GET" || request->back() != get->key ||
          rest.size() + get->size != bytes.size()) {
        return false;
      }
    }
    try {
      std::string_view byte = bytes.substr(0, 1);
      parser.parse(byte);
    } catch (const FormatError&) {
      break;
    }
  }
  return true;
}

}  // namespace freshet::support
