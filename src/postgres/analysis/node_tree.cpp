#include "postgres/analysis/node_tree.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace freshet::postgres {
namespace {

/// A line ends in place of a space, unless it is full and has none: then it ends inside a word.
std::string unwrapped(std::string_view text) {
  constexpr std::size_t kLineLength = 78;
  std::string joined;
  joined.reserve(text.size() + 1);
  for (const std::string_view line : split(text, '\n')) {
    joined += line;
    if (line.size() != kLineLength || line.find(' ', 1) != std::string_view::npos) joined += ' ';
  }
  return joined;
}

class NodeTreeParser {
 public:
  explicit NodeTreeParser(std::string_view text) : rest_(text) {}

  Node whole() {
    Node tree = value(0);
    if (!trim(rest_).empty()) throw FormatError("a parse tree goes on after its end");
    return tree;
  }

 private:
  static bool is_bracket(char letter) { return letter == '(' || letter == ')' || letter == '{' || letter == '}'; }

  char peek() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    if (rest_.empty()) throw FormatError("a parse tree is cut short");
    return rest_.front();
  }

  bool take(char letter) {
    if (peek() != letter) return false;
    rest_.remove_prefix(1);
    return true;
  }

  Node word() {
    if (is_bracket(peek())) throw FormatError("a parse tree has a bracket out of place");
    Node node{.kind = Node::Kind::word};
    std::size_t end = 0;
    for (; end < rest_.size() && rest_[end] != ' ' && !is_bracket(rest_[end]); ++end) {
      if (rest_[end] == '\\' && end + 1 < rest_.size()) ++end;
      node.text += rest_[end];
    }
    if (rest_.substr(0, end) == "<>") node = {};
    rest_.remove_prefix(end);
    return node;
  }

  Node value(std::size_t depth) {
    if (depth > kDeepestNodeTree) throw FormatError("a parse tree is nested too deeply");
    if (take('{')) return fields(depth);
    if (!take('(')) return word();
    Node list{.kind = Node::Kind::list};
    while (!take(')')) list.items.push_back(value(depth + 1));
    return list;
  }

  // A name can begin with a colon too, so whatever follows a field's name is its value.
  Node fields(std::size_t depth) {
    Node node{.kind = Node::Kind::node, .text = word().text};
    while (!take('}')) {
      if (!take(':')) throw FormatError(fmt::format("a parse tree has a nameless field in {}", quoted(node.text)));
      std::string name = word().text;
      Node& item = node.items.emplace_back(value(depth + 1));
      if (name == "constvalue" && item) item = bytes();
      item.field = std::move(name);
    }
    return node;
  }

  Node bytes() {
    if (!take('[')) throw FormatError("a parse tree has a constant without a value");
    Node list{.kind = Node::Kind::list};
    while (!take(']')) list.items.push_back(word());
    return list;
  }

  std::string_view rest_;
};

}  // namespace

const Node* Node::find(std::string_view name) const {
  const auto found = std::ranges::find(items, name, &Node::field);
  return found == items.end() ? nullptr : &*found;
}

const Node& Node::operator[](std::string_view name) const {
  if (const Node* found = find(name)) return *found;
  throw FormatError(fmt::format("a parse tree lacks {} in {}", name, quoted(text)));
}

const Node& Node::at(std::size_t index) const {
  if (index >= items.size()) throw FormatError("a parse tree has too short a list");
  return items[index];
}

std::int64_t Node::number() const {
  const auto value = parse_integer<std::int64_t>(text);
  if (!value) throw FormatError(fmt::format("a parse tree has {} for a number", quoted(text)));
  return *value;
}

void Node::each_node(const std::function<void(const Node&)>& visit) const {
  if (kind == Kind::node) visit(*this);
  for (const Node& item : items) item.each_node(visit);
}

Node parse_node_tree(std::string_view text) {
  if (text.size() > kLongestNodeTree)
    throw FormatError(fmt::format("a parse tree is over {}", format_bytes(kLongestNodeTree)));
  return NodeTreeParser(unwrapped(text)).whole();
}

}  // namespace freshet::postgres
