#include "mysql/replication/binlog/json.h"

#include <fmt/core.h>

#include <array>

#include "mysql/replication/binlog/numbers.h"

namespace freshet::mysql::binlog {
namespace {

enum class JsonType : std::uint8_t {
  small_object,
  large_object,
  small_array,
  large_array,
  literal,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  real,
  string,
  opaque = 15,
};

class JsonPrinter {
 public:
  /// Offsets in a corrupt document can lead to one value again and again. No sound one prints at this length.
  JsonPrinter(std::string& out, std::size_t size) : out_(out), longest_(out.size() + 16 * size + 64) {}

  bool print(JsonType type, Bytes bytes, int depth) {
    constexpr int kDeepest = 100;  // As in the server.
    if (depth > kDeepest || out_.size() > longest_) malformed();
    if (type <= JsonType::large_array) return print_container(type, bytes.rest(), depth);
    if (type == JsonType::opaque) return print_opaque(bytes);
    if (type == JsonType::string) {
      print_string(take_sized(bytes));
    } else if (type == JsonType::literal) {
      constexpr std::array<std::string_view, 3> kLiterals{"null", "true", "false"};
      const unsigned literal = bytes.byte();
      if (literal >= kLiterals.size()) malformed();
      out_ += kLiterals[literal];
    } else if (type == JsonType::real) {
      const std::size_t begin = out_.size();
      append_real({}, bytes.take(8), std::nullopt, out_);
      if (out_.find_first_of(".e", begin) == std::string::npos) out_ += ".0";
    } else if (type <= JsonType::uint64) {
      const auto rank = static_cast<unsigned>(type) - static_cast<unsigned>(JsonType::int16);
      append_integer({.is_unsigned = rank % 2 == 1}, bytes.take(2U << rank / 2), out_);
    } else {
      malformed();
    }
    return true;
  }

 private:
  [[noreturn]] static void malformed() { throw FormatError("a JSON value in the binlog is malformed"); }

  /// The length comes first, seven bits to a byte.
  static std::string_view take_sized(Bytes& bytes) {
    std::uint64_t size = 0;
    for (unsigned shift = 0; shift < 35; shift += 7) {
      const std::uint64_t byte = bytes.byte();
      size |= (byte & 0x7fU) << shift;
      if (byte < 0x80) return bytes.take(size);
    }
    malformed();
  }

  /// A count and a size, an entry for each key, an entry for each value, and what their offsets point at.
  bool print_container(JsonType type, std::string_view whole, int depth) {
    const bool object = type <= JsonType::large_object;
    const std::size_t width = type == JsonType::large_object || type == JsonType::large_array ? 4 : 2;
    const auto at = [whole](std::uint64_t offset) {
      Bytes bytes(whole);
      bytes.take(offset);
      return bytes;
    };
    const std::uint64_t count = at(0).number(width);
    Bytes values = at(2 * width);
    Bytes keys(values.take(object ? count * (width + 2) : 0));
    out_ += object ? '{' : '[';
    for (std::uint64_t index = 0; index < count; ++index) {
      if (index > 0) out_ += ", ";
      if (object) {
        Bytes key = at(keys.number(width));
        print_string(key.take(keys.number(2)));
        out_ += ": ";
      }
      const auto kind = static_cast<JsonType>(values.byte());
      Bytes entry(values.take(width));
      const bool in_entry = kind >= JsonType::literal && kind <= (width == 4 ? JsonType::uint32 : JsonType::uint16);
      if (!print(kind, in_entry ? entry : at(entry.number(width)), depth + 1)) return false;
    }
    out_ += object ? '}' : ']';
    return true;
  }

  bool print_opaque(Bytes bytes) {
    if (static_cast<LoggedType>(bytes.byte()) != LoggedType::decimal) return false;
    Bytes fields(take_sized(bytes));
    const LoggedColumn column{.precision = fields.byte(), .scale = fields.byte()};
    if (column.scale > column.precision || fields.done()) malformed();
    append_decimal(column, fields.rest(), out_);
    return true;
  }

  void print_string(std::string_view text) {
    constexpr std::string_view kSpecial = "\"\\\b\f\n\r\t";
    constexpr std::string_view kEscapes = "\"\\bfnrt";
    out_ += '"';
    for (const char byte : text) {
      if (const std::size_t special = kSpecial.find(byte); special != std::string_view::npos) {
        out_.append(1, '\\').append(1, kEscapes[special]);
      } else if (static_cast<unsigned char>(byte) < 0x20) {
        out_ += fmt::format("\\u{:04x}", static_cast<int>(byte));
      } else {
        out_ += byte;
      }
    }
    out_ += '"';
  }

  std::string& out_;
  std::size_t longest_;
};

}  // namespace

bool append_json(std::string_view value, std::string& out) {
  // This is what a NOT NULL column gets when it is given nothing.
  if (value.empty()) value = std::string_view("\4\0", 2);
  return JsonPrinter(out, value.size()).print(static_cast<JsonType>(value.front()), Bytes(value.substr(1)), 0);
}

}  // namespace freshet::mysql::binlog
