#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "redis/resp/resp.h"

namespace freshet::redis {

/// The most that a RespParser accepts.
struct RespLimits {
  std::size_t depth = 64;                   ///< Aggregates inside one another.
  std::size_t line_bytes = 1U << 20U;       ///< Of a status, error, number or header, with its marker and its end.
  std::size_t string_bytes = 512U << 20U;   ///< Of a bulk string. Redis has the same default.
  std::size_t elements = (1ULL << 32) - 1;  ///< Of one aggregate, where a map's pair counts once.
};

/// Turns a stream of RESP2 or RESP3 into values. Neither the result nor the order of the work, which is linear,
/// depends on how the stream is cut. Memory grows with the bytes received, never with a length that they announce.
///
/// Attributes are dropped, and a verbatim string keeps its "txt:" prefix. Strings and aggregates of unknown length,
/// which Redis never sends, are refused.
class RespParser {
 public:
  RespParser() = default;
  explicit RespParser(const RespLimits& limits) : limits_(limits) {}

  /// Takes bytes off the front of `input` until a value is complete, and returns it. Returns nothing if `input` ran
  /// out first; the next call goes on from there. Throws FormatError, which never quotes more than one byte of the
  /// stream; the parser must not be used after that.
  std::optional<Reply> parse(std::string_view& input);

 private:
  struct OpenAggregate {
    Reply value;
    std::size_t missing = 0;
    bool is_attribute = false;
  };

  // These return the value that they complete, if they do.
  std::optional<Reply> read_line(std::string_view& input);
  std::optional<Reply> read_string(std::string_view& input);
  std::optional<Reply> begin_value(char marker, std::string_view rest);
  std::optional<Reply> begin_string(Reply::Type type, std::string_view length);
  std::optional<Reply> begin_aggregate(Reply::Type type, std::string_view length, bool is_attribute = false);

  /// Puts `value` in the innermost open aggregate and closes those that are full. Returns a finished outermost value.
  std::optional<Reply> place(Reply value);

  RespLimits limits_;
  std::string line_;                ///< The start of a line whose end has not come.
  Reply string_;                    ///< The string being read.
  std::size_t string_missing_ = 0;  ///< What is still to come of it, with the line end that follows it.
  std::vector<OpenAggregate> open_;
};

}  // namespace freshet::redis
