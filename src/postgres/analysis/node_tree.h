#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::postgres {

/// A value of the text in which PostgreSQL prints its parse trees: `{VAR :varno 1}`, `(1 2)`, `<>` or a word. The
/// format is internal and differs between versions, so the accessors throw FormatError for whatever is not there.
struct Node {
  enum class Kind : std::uint8_t { null, word, list, node };

  Kind kind = Kind::null;
  std::string text;         ///< A word, without its escapes; or the type of a node.
  std::string field;        ///< Its name in the node that has it.
  std::vector<Node> items;  ///< Of a list; or a node's fields.

  explicit operator bool() const { return kind != Kind::null; }
  bool is(std::string_view type) const { return kind == Kind::node && text == type; }

  const Node* find(std::string_view name) const;
  const Node& operator[](std::string_view name) const;

  /// An item of a list.
  const Node& at(std::size_t index) const;

  std::int64_t number() const;
  std::uint32_t oid() const { return static_cast<std::uint32_t>(number()); }
  std::size_t index() const { return static_cast<std::size_t>(number()); }
  bool flag() const { return text == "true"; }

  /// Calls `visit` for each node in it, itself included.
  void each_node(const std::function<void(const Node&)>& visit) const;
};

inline constexpr std::size_t kLongestNodeTree = std::size_t{16} << 20U;
inline constexpr std::size_t kDeepestNodeTree = 800;

/// The text may be wrapped at 78 columns, as for the log. A constant's bytes become a list of numbers. Throws
/// FormatError, also past the limits above.
Node parse_node_tree(std::string_view text);

}  // namespace freshet::postgres
