#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::audit {

/// A JSON value with every digit of its numbers, in a form in which equal values compare equal.
struct JsonValue {
  enum class Kind { null, boolean, number, string, array, object };

  Kind kind = Kind::null;
  std::string text;                ///< A string's bytes, "true" or "false", or a number as it was written.
  std::vector<std::string> names;  ///< Of an object's `items`, sorted.
  std::vector<JsonValue> items;

  /// Nothing for what is not JSON, or is nested over 256 deep.
  static std::optional<JsonValue> parse(std::string_view json);

  /// An object's field, or an array's element by its index; null if there is none.
  const JsonValue* find(std::string_view name) const;

  bool is_container() const { return kind == Kind::array || kind == Kind::object; }
  std::string dump() const;
  bool operator==(const JsonValue& other) const;
};

/// Whether both spell the same decimal number, as "12.50" and "1.25e1" do.
bool same_number(std::string_view left, std::string_view right);

}  // namespace freshet::audit
