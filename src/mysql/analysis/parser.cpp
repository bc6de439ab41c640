#include "mysql/analysis/parser.h"

#include <utility>

#include "base/text.h"

namespace freshet::mysql::analysis {
namespace {

/// The reserved words that could otherwise be taken for an alias or a column.
constexpr std::string_view kReserved =
    "all and as asc between by case collate cross desc distinct div else except exists fetch for force from group "
    "having ignore in inner intersect into is join left like limit lock match mod natural not on or order outer "
    "partition procedure regexp right rlike select straight_join table then union use using values when where with xor";

}  // namespace

const Token& Parser::next() {
  if (peek().kind == Token::Kind::end) fail();
  return tokens_[at_++];
}

bool Parser::take(std::string_view keys) {
  if (!at(keys)) return false;
  ++at_;
  return true;
}

void Parser::expect(std::string_view keys) {
  if (!take(keys)) fail();
}

void Parser::fail() const {
  throw Unclear("is not understood at " + quoted(peek().text));
}

void Parser::skip_term() {
  if (at("(")) at_ = peek().closer;
  next();
}

bool Parser::at_identifier() const {
  // These two are not reserved on every server.
  const bool begins_clause =
      (at("window") && peek(2).key == "as") ||
      (at("offset") && (peek(1).kind == Token::Kind::number || peek(1).kind == Token::Kind::parameter));
  return peek().is_identifier() && !at(kReserved) && !begins_clause;
}

std::string Parser::identifier() {
  if (!at_identifier()) fail();
  return next().text;
}

std::vector<std::string> Parser::identifier_list() {
  std::vector<std::string> names;
  expect("(");
  do {
    names.push_back(identifier());
  } while (take(","));
  expect(")");
  return names;
}

Query Parser::statement() && {
  Query result = query();
  if (peek().kind != Token::Kind::end) fail();
  return result;
}

NamedQuery Parser::view() && {
  while (!take("view")) next();
  NamedQuery view{.name = identifier()};
  if (take(".")) view.name = identifier();
  if (at("(")) view.columns = identifier_list();
  expect("as");
  view.query = std::make_shared<const Query>(query());
  while (take("with cascaded local check option")) {
  }
  if (peek().kind != Token::Kind::end) fail();
  return view;
}

Query Parser::query() {
  const Level level(depth_, kDeepest);
  std::vector<NamedQuery> with;
  bool recursive = false;
  if (take("with")) {
    recursive = take("recursive");
    do {
      NamedQuery& cte = with.emplace_back(NamedQuery{.name = identifier()});
      if (at("(")) cte.columns = identifier_list();
      expect("as");
      cte.query = subquery();
    } while (take(","));
  }
  Query result = set_operation(false);
  const bool is_complete = !result.with.empty() || !result.order.empty() || !result.limit.empty();
  if (is_complete && (!with.empty() || at("order limit offset fetch"))) {
    Query outer{.kind = Query::Kind::union_all};
    outer.arms.push_back(std::move(result));
    result = std::move(outer);
  }
  if (!with.empty()) {
    result.with = std::move(with);
    result.recursive = recursive;
  }
  if (take("order")) result.order = sort_keys();
  read_limit(result.limit);
  skip_locking();
  return result;
}

std::shared_ptr<const Query> Parser::subquery() {
  expect("(");
  auto result = std::make_shared<const Query>(query());
  expect(")");
  return result;
}

/// INTERSECT binds more tightly than the others.
Query Parser::set_operation(bool intersects) {
  Level level(depth_, kDeepest);
  const auto next_arm = [&] { return intersects ? arm() : set_operation(true); };
  Query result = next_arm();
  for (std::string last; at(intersects ? "intersect" : "union except");) {
    std::string operation = next().key;
    const bool unites = operation == "union";
    const bool keeps_all = at("all");
    if (take("all distinct") && keeps_all) operation += " all";
    if (std::exchange(last, operation) != operation) {
      level.deepen();
      using enum Query::Kind;
      Query outer{.kind = !unites ? filtered : keeps_all ? union_all : union_distinct};
      outer.arms.push_back(std::move(result));
      result = std::move(outer);
    }
    result.arms.push_back(next_arm());
  }
  return result;
}

Query Parser::arm() {
  if (!take("(")) return select();
  Query inner = query();
  expect(")");
  return inner;
}

Query Parser::select() {
  expect("select");
  Query result;
  while (
      at("all distinct distinctrow high_priority straight_join sql_small_result sql_big_result sql_buffer_result "
         "sql_cache sql_no_cache sql_calc_found_rows")) {
    result.distinct |= next().key.starts_with("distinct");
  }
  do {
    result.items.push_back(select_item());
  } while (take(","));
  if (take("from") && !take("dual")) {
    do {
      result.from.push_back(joins(factor()));
    } while (take(","));
  }
  if (take("where")) result.where.push_back(expression());
  read_grouping(result);
  return result;
}

SelectItem Parser::select_item() {
  if (take("*")) return {{.kind = Node::Kind::star}};
  SelectItem item{expression()};
  if (take("as") || at_identifier() || peek().kind == Token::Kind::string)
    item.alias = peek().kind == Token::Kind::string ? next().text : identifier();
  return item;
}

void Parser::read_grouping(Query& select) {
  if (take("group")) {
    select.group = sort_keys();
    select.rollup = at("with") && peek(1).key == "rollup";
    if (select.rollup) at_ += 2;
  }
  if (take("having")) select.having.push_back(expression());
  if (!take("window")) return;
  do {
    identifier();
    expect("as");
    select.windows.push_back(window());
  } while (take(","));
}

void Parser::read_limit(std::vector<Node>& counts) {
  if (take("limit")) {
    counts.push_back(count());
    if (take(", offset")) counts.push_back(count());
    return;
  }
  if (!at("offset fetch")) return;
  // So that this is not taken for a plain LIMIT.
  counts.emplace_back();
  while (take("offset fetch first next row rows only")) {
    if (peek().kind == Token::Kind::number || peek().kind == Token::Kind::parameter) counts.push_back(count());
  }
}

void Parser::skip_locking() {
  if (take("for")) {
    expect("update share");
    take("nowait");
  } else if (take("lock")) {
    for (const std::string_view word : {"in", "share", "mode"}) expect(word);
  }
}

std::vector<Node> Parser::sort_keys() {
  expect("by");
  std::vector<Node> keys;
  do {
    keys.push_back(expression());
    take("asc desc");
  } while (take(","));
  return keys;
}

Window Parser::window() {
  expect("(");
  Window result{.inherits = at_identifier() && !at("rows range")};
  if (result.inherits) next();
  if (take("partition")) result.keys = sort_keys();
  if (take("order")) result.others = sort_keys();
  while (!take(")")) {
    if (take("rows range between and unbounded preceding following current row")) continue;
    result.others.push_back(at("interval") ? interval() : count());
  }
  return result;
}

bool Parser::at_join() const {
  return at("join inner cross straight_join left right natural");
}

FromItem Parser::joins(FromItem left) {
  Level level(depth_, kDeepest);
  for (bool was_bare = false; at_join();) {
    level.deepen();
    left = join_with(std::move(left));
    // Servers have differed on whether that makes the first table optional too.
    if (was_bare && left.kind == FromItem::Kind::right_join) fail();
    was_bare |= !left.value && !left.natural && left.columns.empty();
  }
  return left;
}

FromItem Parser::join_with(FromItem left) {
  using enum FromItem::Kind;
  const bool natural = take("natural");
  FromItem join{.kind = at("left") ? left_join : at("right") ? right_join : inner_join, .natural = natural};
  if (take("left right inner cross")) take("outer");
  expect("join straight_join");
  join.sides.push_back(std::move(left));
  // An outer join must have a condition, so whatever comes before that is on its right.
  join.sides.push_back(join.kind == inner_join || natural ? factor() : joins(factor()));
  if (natural) return join;
  if (take("on")) {
    join.value = expression();
  } else if (take("using")) {
    join.columns = identifier_list();
  }
  return join;
}

FromItem Parser::factor() {
  const Level level(depth_, kDeepest);
  FromItem item{.lateral = at("lateral") && peek(1).opens_query};
  if (item.lateral) next();
  if (peek().opens_query) {
    item.kind = FromItem::Kind::derived;
    item.query = subquery();
    read_alias(item);
    if (at("(")) item.columns = identifier_list();
  } else if (at("(")) {
    return nested_list();
  } else if (at("json_table") && peek(1).key == "(") {
    item.kind = FromItem::Kind::json_table;
    at_ += 2;
    item.value = expression();
    while (!at("columns")) skip_term();
    read_json_columns(item.columns);
    expect(")");
    read_alias(item);
  } else {
    item.path.push_back(identifier());
    if (take(".")) item.path.push_back(identifier());
    read_alias(item);
    while (take("use force ignore")) {
      while (take("index key for join order group by")) {
      }
      skip_term();
    }
  }
  return item;
}

FromItem Parser::nested_list() {
  Level level(depth_, kDeepest);
  expect("(");
  FromItem result = joins(factor());
  while (take(",")) {
    level.deepen();
    FromItem join{.kind = FromItem::Kind::inner_join};
    join.sides.push_back(std::move(result));
    join.sides.push_back(joins(factor()));
    result = std::move(join);
  }
  expect(")");
  return result;
}

void Parser::read_json_columns(std::vector<std::string>& names) {
  const Level level(depth_, kDeepest);
  expect("columns");
  expect("(");
  do {
    if (at("nested") && (peek(1).key == "path" || peek(1).kind == Token::Kind::string)) {
      while (!at("columns")) skip_term();
      read_json_columns(names);
    } else {
      names.push_back(identifier());
      while (!at(", )")) skip_term();
    }
  } while (take(","));
  expect(")");
}

void Parser::read_alias(FromItem& item) {
  if (take("as") || at_identifier()) item.alias = identifier();
}

}  // namespace freshet::mysql::analysis
