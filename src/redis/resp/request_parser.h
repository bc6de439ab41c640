#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::redis {

/// A command's name and arguments. It is never empty.
using Request = std::vector<std::string>;

/// About the memory that `request` takes.
std::size_t size_of(const Request& request);

/// Whether it has `word`, which is in upper case, at `place`, in any case.
bool has_word(const Request& request, std::size_t place, std::string_view word);

/// Turns what a client sends into requests: flat arrays of strings, or inline commands. Neither the result nor the
/// order of the work, which is linear, depends on how the stream is cut. Memory grows with the bytes received, never
/// with a length that they announce.
class RequestParser {
 public:
  static constexpr std::size_t kLongestLine = 64 * std::size_t{1024};

  /// `most_bytes` bounds size_of() a request.
  explicit RequestParser(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  /// Takes bytes off the front of `input` until a request is complete, and returns it. Returns nothing if `input` ran
  /// out first. Throws FormatError, as soon as a header shows that a limit will be passed; it must not be used again.
  std::optional<Request> parse(std::string_view& input);

  struct Get {
    std::string_view key;
    std::size_t size = 0;  ///< Of the request, as it was sent.
  };

  /// The GET that parse() would give next, if it is all in `input` and is written as client libraries write it.
  std::optional<Get> peek_get(std::string_view input) const;

  /// The size of the unfinished request, as far as it is known.
  std::size_t announced() const { return announced_; }
  /// The memory that it takes so far.
  std::size_t held() const;

 private:
  std::optional<std::string_view> take_line(std::string_view& input);
  void begin_array(std::string_view line);
  void begin_string(std::string_view line);
  void read_string(std::string_view& input);
  void announce(std::size_t count, std::size_t each);

  std::size_t most_bytes_;
  std::string line_;  ///< The start of a line whose end has not come.
  Request request_;
  std::size_t announced_ = 0;
  std::size_t strings_missing_ = 0;
  std::size_t bytes_missing_ = 0;  ///< Of the last string, with the line end that follows it.
};

}  // namespace freshet::redis
