#include <array>
#include <utility>

#include "base/text.h"
#include "mysql/analysis/built_ins.h"
#include "mysql/analysis/parser.h"

// The precedence of operators is followed only down to the comparisons. Several of those in a row, or of the operators
// below them, make one flat node of which nothing is concluded, so it does not matter how the server groups them.

namespace freshet::mysql::analysis {
namespace {

using enum Node::Kind;

constexpr std::string_view kUnits =
    "microsecond second minute hour day week month quarter year second_microsecond minute_microsecond minute_second "
    "hour_microsecond hour_second hour_minute day_microsecond day_second day_minute day_hour year_month";

Node node_of(Node::Kind kind, Node operand) {
  Node node{.kind = kind};
  node.operands.push_back(std::move(operand));
  return node;
}

}  // namespace

Node Parser::expression() {
  const Level level(depth_, kDeepest);
  return connected(0);
}

Node Parser::connected(std::size_t rank) {
  static constexpr std::array<std::pair<std::string_view, Node::Kind>, 3> kRanks{
      {{"or ||", any}, {"xor", other}, {"and &&", all}}};
  if (rank == kRanks.size()) return condition();
  Node node = connected(rank + 1);
  const auto [keys, kind] = kRanks[rank];
  if (!at(keys)) return node;
  node = node_of(kind, std::move(node));
  while (take(keys)) node.operands.push_back(connected(rank + 1));
  return node;
}

Node Parser::condition() {
  bool is_negated = false;
  while (take("not")) is_negated = true;
  Node node = node_of(other, arithmetic());
  std::size_t predicates = 0;
  for (std::shared_ptr<const Query> earlier; read_predicate(node); ++predicates) {
    if (earlier && earlier != node.query) node.operands.push_back({.query = earlier});
    earlier = node.query;
  }
  if (predicates > 1) node.kind = other;
  if (is_negated) return node_of(other, std::move(node));
  return predicates == 0 ? std::move(node.operands.front()) : std::move(node);
}

/// Adds the operands of one predicate to `node`, and gives it that one's kind. Returns false if there is none.
bool Parser::read_predicate(Node& node) {
  const bool is_negated = at("not") && is_listed(peek(1).key, "in between like regexp rlike");
  if (is_negated) next();
  if (take("is")) {
    take("not");
    expect("null true false unknown");
  } else if (take("in")) {
    read_in(node);
    if (is_negated) node.kind = node.kind == among ? comparison : other;
  } else if (take("between")) {
    node.kind = comparison;
    node.operands.push_back(arithmetic());
    expect("and");
    node.operands.push_back(arithmetic());
  } else if (at("= < > <= >= <> != <=>")) {
    const bool equals = next().key == "=";
    if (at("any some all") && peek(1).opens_query) {
      node.kind = next().key != "all" && equals ? in_query : other;
      node.query = subquery();
    } else {
      node.kind = equals ? among : comparison;
      node.operands.push_back(arithmetic());
    }
  } else if ((at("sounds") && peek(1).key == "like") || (at("member") && peek(1).key == "of")) {
    at_ += 2;
    node.operands.push_back(arithmetic());
  } else if (take("like regexp rlike")) {
    node.operands.push_back(arithmetic());
    if (take("escape")) node.operands.push_back(arithmetic());
  } else {
    return false;
  }
  return true;
}

void Parser::read_in(Node& node) {
  node.kind = peek().opens_query ? in_query : among;
  if (node.kind == in_query) {
    node.query = subquery();
    return;
  }
  expect("(");
  do {
    node.operands.push_back(expression());
  } while (take(","));
  expect(")");
}

Node Parser::arithmetic() {
  const auto at_operator = [this] {
    return at("+ - * % div mod / | & ^ << >>") || (syntax_.pipes_concatenate && at("||"));
  };
  Node node = operand();
  if (!at_operator()) return node;
  node = node_of(Node::Kind::arithmetic, std::move(node));
  while (at_operator()) {
    if (!at("+ - * % div mod")) node.kind = other;
    node.text = next().key;
    node.operands.push_back(operand());
  }
  return node;
}

Node Parser::operand() {
  bool is_altered = false;
  while (at("+ - ~ ! binary")) is_altered |= next().key != "+";
  Node node = primary();
  while (take("collate -> ->>")) {
    // A collation, or a path that may have a character set before it.
    if (next().key.starts_with('_')) next();
    is_altered = true;
  }
  return is_altered ? node_of(other, std::move(node)) : std::move(node);
}

Node Parser::primary() {
  const bool is_typed = at("date time timestamp _binary _utf8 _utf8mb3 _utf8mb4 _latin1 _ascii") &&
                        (peek(1).kind == Token::Kind::string || peek(1).kind == Token::Kind::number);
  if (is_typed) {
    next();
    return node_of(other, literal());
  }
  if (take("null")) return {.kind = null};
  if (take("true false")) return {};
  if (take("exists")) return {.kind = exists, .query = subquery()};
  if (at("case")) return case_expression();
  if (at("interval")) return interval();
  if (at("row") && peek(1).key == "(") next();
  if (at("(")) return parenthesized();
  return peek().is_identifier() ? named() : literal();
}

Node Parser::literal() {
  const Token& token = peek();
  if (token.kind == Token::Kind::parameter) return {.kind = parameter, .text = next().text};
  if (token.kind == Token::Kind::number) {
    const bool is_integer = token.text.size() <= 18 && token.text.find_first_not_of("0123456789") == std::string::npos;
    return {.kind = is_integer ? integer : other, .text = next().text};
  }
  if (token.kind != Token::Kind::string) fail();
  while (peek().kind == Token::Kind::string) next();
  return {.text = token.text};
}

Node Parser::count() {
  return node_of(Node::Kind::count, literal());
}

Node Parser::parenthesized() {
  if (peek().opens_query) return {.kind = Node::Kind::subquery, .query = subquery()};
  expect("(");
  Node node = expression();
  if (at(",")) node = node_of(row, std::move(node));
  while (take(",")) node.operands.push_back(expression());
  expect(")");
  return node;
}

Node Parser::case_expression() {
  expect("case");
  Node node;
  if (!at("when")) node.operands.push_back(expression());
  while (take("when then else")) node.operands.push_back(expression());
  expect("end");
  return node;
}

Node Parser::interval() {
  expect("interval");
  Node amount = expression();
  // Without a unit it is the function of that name, and nothing after its parentheses may have been taken.
  if (!take(kUnits) && amount.kind != row) fail();
  return node_of(other, std::move(amount));
}

Node Parser::named() {
  const std::string key = peek().key;
  const bool is_call = peek(1).key == "(";
  if (!is_call && needs_no_parentheses(key)) return {.kind = call, .text = key, .path = {next().text}};
  Node node{.kind = column, .path = {is_call && at("left right mod") ? next().text : identifier()}};
  while (take(".")) {
    if (take("*")) {
      node.kind = star;
      return node;
    }
    node.path.push_back(identifier());
  }
  if (!take("(")) return node;
  node.kind = call;
  if (node.path.size() == 1) node.text = key;
  read_arguments(node);
  read_over(node);
  return node;
}

void Parser::read_arguments(Node& call) {
  if (is_listed(call.text, "extract timestampadd timestampdiff get_format")) {
    const std::string unit = next().key;
    if (call.text == "extract" && is_listed(unit, "year month day")) call.text = unit;
    expect("from ,");
  } else if (take("distinct all") || (call.text == "trim" && take("both leading trailing"))) {
    call.plain = false;
    take("from");
  }
  take("*");
  if (take(")")) return;
  do {
    const Level level(depth_, kDeepest);
    call.operands.push_back(call.text == "position" ? arithmetic() : expression());
  } while (read_argument_end(call));
  expect(")");
}

/// Returns whether another argument follows.
bool Parser::read_argument_end(Node& call) {
  if (call.text == "cast" && at("as") && peek(1).key == "date" && peek(2).key == ")") {
    call.text = "date";
    at_ += 2;
  }
  if (at(")")) return false;
  if (call.text != "convert" && take(",")) return true;
  call.plain = false;
  take("asc desc");
  if (take("as using returning") || (call.text == "convert" && take(","))) {
    // A type or a character set, which has nothing but literals in it.
    while (!at(", )")) skip_term();
  }
  if (take("order")) expect("by");
  if (at("limit")) read_limit(call.operands);
  take(", from for in separator");
  return !at(")");
}

void Parser::read_over(Node& call) {
  if (at("respect") && peek(1).key == "nulls") at_ += 2;
  if (at("within") && peek(1).key == "group") {
    at_ += 2;
    expect("(");
    expect("order");
    for (Node& key : sort_keys()) call.operands.push_back(std::move(key));
    expect(")");
  }
  if (!take("over")) return;
  if (at("(")) {
    call.window = std::make_shared<const Window>(window());
  } else {
    identifier();
    call.window = std::make_shared<const Window>(Window{.inherits = true});
  }
}

}  // namespace freshet::mysql::analysis
