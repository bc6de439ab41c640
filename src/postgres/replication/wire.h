#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"

namespace freshet::postgres {

/// Reads one message of the replication protocol from front to back. Throws FormatError past its end.
class WireReader {
 public:
  explicit WireReader(std::string_view message) : rest_(message) {}

  std::string_view bytes(std::size_t size) {
    if (size > rest_.size()) throw FormatError("a log message is cut short");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  char letter() { return bytes(1)[0]; }

  template <std::unsigned_integral Integer>
  Integer number() {
    std::uint64_t value = 0;
    for (const char byte : bytes(sizeof(Integer))) value = value << 8U | static_cast<unsigned char>(byte);
    return static_cast<Integer>(value);
  }

  /// Up to a zero byte, which is dropped.
  std::string_view string() {
    const std::string_view text = bytes(rest_.find('\0'));
    bytes(1);
    return text;
  }

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

template <std::unsigned_integral Integer>
void append_number(std::string& message, Integer value) {
  for (std::size_t left = sizeof(Integer); left > 0; --left) message += static_cast<char>(value >> (8 * (left - 1)));
}

}  // namespace freshet::postgres
