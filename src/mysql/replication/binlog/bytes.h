#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.h"

namespace freshet::mysql::binlog {

/// Of at most eight bytes.
inline std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) value = value << 8U | static_cast<unsigned char>(byte);
  return value;
}

inline std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t left = bytes.size(); left > 0; --left)
    value = value << 8U | static_cast<unsigned char>(bytes[left - 1]);
  return value;
}

/// The lowest bit of the first byte is number zero.
inline bool bit_at(std::string_view bitmap, std::size_t index) {
  return (static_cast<unsigned char>(bitmap[index / 8]) >> (index % 8) & 1) != 0;
}

/// Reads part of an event from front to back. Throws FormatError past its end.
class Bytes {
 public:
  Bytes() = default;
  explicit Bytes(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) throw FormatError("a binlog event is cut short");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  unsigned byte() { return static_cast<unsigned char>(take(1)[0]); }

  /// Little-endian, of at most eight bytes.
  std::uint64_t number(std::size_t size) { return little_endian(take(size)); }

  /// The protocol's length-encoded integer.
  std::uint64_t packed() {
    const unsigned first = byte();
    if (first < 251) return first;
    if (first == 251 || first == 255) throw FormatError("a binlog event has a malformed number");
    return number(first == 254 ? 8 : first - 250);
  }

  std::string_view packed_string() { return take(packed()); }
  std::string_view bitmap(std::size_t bits) { return take((bits + 7) / 8); }

  std::string_view rest() const { return rest_; }
  bool done() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

}  // namespace freshet::mysql::binlog
