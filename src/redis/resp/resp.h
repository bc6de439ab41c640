#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::redis {

/// One RESP2 or RESP3 value.
struct Reply {
  enum class Type { null, status, error, integer, bulk, array, boolean, real, big_number, verbatim, map, set, push };

  Type type = Type::null;
  std::string text;             ///< Of a status, error, bulk, real, big number or verbatim string.
  std::int64_t integer = 0;     ///< Of an integer or boolean.
  std::vector<Reply> elements;  ///< Of an array, set or push; a map's keys and values alternate.

  bool operator==(const Reply&) const = default;
};

/// Of a map, also as RESP2 has it. What is missing is an empty reply.
const Reply& field(const Reply& map, std::string_view name);

/// Appends a line such as "*3" or "$5".
void append_header(std::string& bytes, char marker, std::size_t count);
void append_bulk(std::string& bytes, std::string_view value);

/// Appends to a text that is to get `missing` more bytes after these. It makes room for those once a quarter has come,
/// and so neither trusts a length that a peer has only announced, nor ends up with twice the room that it needs.
void append_part(std::string& text, std::string_view bytes, std::size_t missing);

/// Commands in wire form, to be sent together. Arguments are bytes.
class Pipeline {
 public:
  /// Appends a whole command.
  Pipeline& add(std::initializer_list<std::string_view> arguments);

  Pipeline& add_all(std::span<const std::string> arguments);

  /// Appends a whole command that is in wire form already.
  Pipeline& add_encoded(std::string_view command);

  /// Begins an EVAL. Exactly `keys` keys and then `arguments` arguments must follow.
  void begin_script(std::string_view script, std::size_t keys, std::size_t arguments);

  /// Begins a command. Exactly `arguments` calls of argument() must follow, the command's name first.
  void begin(std::size_t arguments);
  void argument(std::string_view bytes);

  std::size_t commands() const { return commands_; }
  std::string_view bytes() const { return bytes_; }
  void clear();

 private:
  std::string bytes_;
  std::size_t commands_ = 0;
};

}  // namespace freshet::redis
