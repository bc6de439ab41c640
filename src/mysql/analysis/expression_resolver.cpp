#include <algorithm>
#include <span>

#include "base/text.h"
#include "model/schema.h"
#include "mysql/analysis/built_ins.h"
#include "mysql/analysis/parser.h"
#include "mysql/analysis/resolver.h"
#include "mysql/analysis/types.h"

namespace freshet::mysql::analysis {
namespace {

using ExprKind = derive::Expr::Kind;

constexpr std::string_view kTimeAsDate = "a TIME that may be given today's date";

/// The members of a row, or else the node alone.
std::span<const Node> members_of(const Node& node) {
  return node.kind == Node::Kind::row ? std::span(node.operands) : std::span(&node, 1);
}

}  // namespace

Resolver::Value Resolver::other_of(const std::vector<Value>& operands, ExprKind kind) {
  derive::Expr expr{.kind = kind};
  expr.operands.reserve(operands.size());
  for (const Value& operand : operands) expr.operands.push_back(operand.expr);
  return {.expr = make(std::move(expr)), .has_subquery = std::ranges::any_of(operands, &Value::has_subquery)};
}

Resolver::Value Resolver::with_subquery(ExprKind kind, const Relation& subquery, const std::vector<Value>& operands) {
  derive::Expr expr{.kind = kind, .subquery = subquery.source};
  for (const Value& operand : operands) expr.operands.push_back(operand.expr);
  return {.expr = make(std::move(expr)),
          .type = kind == ExprKind::scalar ? subquery.fields.front()->value.type : derive::Type(),
          .has_subquery = true};
}

std::vector<Resolver::Value> Resolver::values_of(const std::vector<Node>& nodes, const Scope& scope) {
  std::vector<Value> values;
  values.reserve(nodes.size());
  for (const Node& node : nodes) values.push_back(value_of(node, scope));
  return values;
}

Resolver::Value Resolver::value_of(const Node& node, const Scope& scope) {
  const Level level(depth_, derive::kDeepestQuery);
  using enum Node::Kind;
  switch (node.kind) {
    case column:
      return this->column(node.path, scope);
    case parameter:
      ++parameters_[node.text].count;
      return {make({.kind = ExprKind::parameter, .name = node.text})};
    case integer:
    case null:
      return {.expr = make({}), .is_null = node.kind == null, .is_integral = node.kind == integer};
    case star:
      throw Unclear("has a * in an expression");
    case call:
      return this->call(node, scope);
    case arithmetic:
      return this->arithmetic(node, scope);
    case among:
      return this->among(node, scope);
    case in_query:
      return this->in_query(node, scope);
    case exists:
      return with_subquery(ExprKind::some, derived(rows_of(*node.query, scope.inside(), {true, nullptr}), {}), {});
    default:
      break;
  }
  const std::vector<Value> operands = values_of(node.operands, scope);
  if (node.query) {
    const Relation rows = derived(rows_of(*node.query, scope.inside()), {});
    const bool is_scalar = node.kind == subquery && rows.fields.size() == 1;
    return with_subquery(is_scalar ? ExprKind::scalar : ExprKind::other, rows, operands);
  }
  if (node.kind == comparison) compare(operands);
  if (node.kind == count && node.operands.front().kind == parameter)
    findings_.analysis().parameter_shapes[node.operands.front().text] = model::kIntegerShape;
  return other_of(operands, node.kind == all ? ExprKind::all : node.kind == any ? ExprKind::any : ExprKind::other);
}

/// The type by which the server compares all of `values`, which it gives to the parameters among them. One that
/// differs, even a literal, can change how the others are compared, so then the type has no domain.
derive::Type Resolver::compare(const std::vector<Value>& values) {
  if (std::ranges::any_of(values, is_time_of_day, &Value::type) && std::ranges::any_of(values, has_date, &Value::type))
    findings_.note_clock(kTimeAsDate);
  const derive::Type* type = nullptr;
  for (const Value& value : values) {
    if (value.expr->kind == ExprKind::parameter) continue;
    if (type != nullptr && type->domain != value.type.domain) return {};
    type = &value.type;
  }
  if (type == nullptr) return {};
  for (const Value& value : values) {
    // A key need not be spelled as such a column would print it, where it is only a bound.
    if (value.expr->kind == ExprKind::parameter && !type->folds)
      parameters_[value.expr->name].shapes.push_back(type->shape);
  }
  return *type;
}

Resolver::Value Resolver::equal(const Value& left, const Value& right, const derive::Type& type) {
  return {.expr = make({.kind = ExprKind::equal, .operands = {left.expr, right.expr}, .type = type}),
          .has_subquery = left.has_subquery || right.has_subquery};
}

Resolver::Value Resolver::among(const Node& node, const Scope& scope) {
  const std::size_t width = members_of(node.operands.front()).size();
  const auto is_odd = [width](const Node& operand) {
    const auto is_row = [](const Node& member) { return member.kind == Node::Kind::row; };
    return members_of(operand).size() != width || std::ranges::any_of(members_of(operand), is_row);
  };
  if (std::ranges::any_of(node.operands, is_odd)) return other_of(values_of(node.operands, scope));

  std::vector<std::vector<Value>> places(width);
  std::vector<Value> everything;
  for (const Node& operand : node.operands) {
    for (std::size_t place = 0; place < width; ++place)
      everything.push_back(places[place].emplace_back(value_of(members_of(operand)[place], scope)));
  }
  std::vector<derive::Type> types;
  types.reserve(width);
  for (const std::vector<Value>& values : places) {
    // Each choice would have the same subquery.
    if (values.front().has_subquery && values.size() > 2) return other_of(everything);
    types.push_back(compare(values));
  }
  std::vector<Value> choices;
  for (std::size_t choice = 1; choice < node.operands.size(); ++choice) {
    std::vector<Value> pairs;
    pairs.reserve(width);
    for (std::size_t place = 0; place < width; ++place)
      pairs.push_back(equal(places[place].front(), places[place][choice], types[place]));
    choices.push_back(width == 1 ? pairs.front() : other_of(pairs, ExprKind::all));
  }
  return choices.size() == 1 ? choices.front() : other_of(choices, ExprKind::any);
}

Resolver::Value Resolver::in_query(const Node& node, const Scope& scope) {
  std::vector<Value> members;
  for (const Node& member : members_of(node.operands.front())) members.push_back(value_of(member, scope));
  const Relation rows = derived(rows_of(*node.query, scope.inside()), {});
  if (rows.fields.size() != members.size()) return with_subquery(ExprKind::other, rows, members);
  std::vector<Value> pairs;
  pairs.reserve(members.size());
  for (std::size_t place = 0; place < members.size(); ++place) {
    const Value& own = rows.fields[place]->value;
    pairs.push_back(equal(members[place], own, compare({members[place], own})));
  }
  return with_subquery(ExprKind::some, rows, {other_of(pairs, ExprKind::all)});
}

Resolver::Value Resolver::arithmetic(const Node& node, const Scope& scope) {
  const std::vector<Value> operands = values_of(node.operands, scope);
  const auto is_parameter = [](const Value& value) { return value.expr->kind == ExprKind::parameter; };
  const auto fits = [&](const Value& value) {
    return value.is_integral || is_integer(value.type) || is_parameter(value);
  };
  if (!std::ranges::all_of(operands, fits) || std::ranges::all_of(operands, is_parameter)) return other_of(operands);
  for (const Value& operand : operands) {
    if (is_parameter(operand)) parameters_[operand.expr->name].shapes.emplace_back(model::kIntegerShape);
  }
  Value result = wrapped(node, operands);
  result.is_integral = true;
  return result;
}

/// Of a built-in function or an operator.
Resolver::Value Resolver::wrapped(const Node& node, const std::vector<Value>& operands) {
  std::vector<std::string> literals;
  for (std::size_t place = 1; place < operands.size() && node.operands[place].kind == Node::Kind::integer; ++place)
    literals.push_back(node.operands[place].text);
  const bool fits = node.plain && literals.size() + 1 == operands.size();
  std::optional<Wrapping> wrapping = fits ? wrapping_of(node.text, operands.front().type, literals) : std::nullopt;
  if (!wrapping) return other_of(operands);
  return {.expr = make({.kind = ExprKind::wrapped,
                        .operands = {operands.front().expr},
                        .wrapper = std::move(wrapping->wrapper),
                        .type = wrapping->type}),
          .type = wrapping->type,
          .has_subquery = operands.front().has_subquery};
}

Resolver::Value Resolver::call(const Node& node, const Scope& scope) {
  // It counts the rows that came before.
  if (node.text == "rownum") throw Unclear("has ROWNUM()");
  const auto outer_references = [&scope] {
    std::size_t count = 0;
    for (const Scope* outer = scope.outside.scope; outer != nullptr; outer = outer->outside.scope)
      count += outer->block->references;
    return count;
  };
  Block& block = *scope.block;
  const std::size_t own_before = block.references;
  const std::size_t outer_before = outer_references();
  const std::vector<Value> operands = values_of(node.operands, scope);
  const Findings::Callee callee =
      findings_.note_call(node.path, node.text, !operands.empty(), {std::string(scope.outside.schema)});
  const bool aggregates = !node.window && built_in(node.text, true) == BuiltIn::aggregate;
  const bool may_aggregate = !node.window && callee == Findings::Callee::may_aggregate;
  const bool is_of_outer_rows = block.references == own_before && outer_references() > outer_before;
  if ((aggregates && scope.clause == Clause::filter) || ((aggregates || may_aggregate) && is_of_outer_rows))
    throw Unclear("has an aggregate that may belong to an outer query");
  block.aggregates |= aggregates;
  block.may_aggregate |= may_aggregate && scope.clause != Clause::filter;
  if (node.window) block.windows.push_back(node.window.get());
  if (callee != Findings::Callee::built_in || operands.empty()) return other_of(operands);

  if (std::ranges::any_of(operands, is_time_of_day, &Value::type) &&
      (std::ranges::any_of(operands, has_date, &Value::type) || takes_a_date(node.text))) {
    findings_.note_clock(kTimeAsDate);
  }
  const derive::Type& type = operands.front().type;
  const auto is_alike = [&type](const Value& operand) { return operand.type.domain == type.domain; };
  if (!is_listed(node.text, "coalesce ifnull") || type.domain.empty() || !std::ranges::all_of(operands, is_alike))
    return wrapped(node, operands);
  Value result = other_of(operands, ExprKind::first_of);
  result.type = type;
  return result;
}

}  // namespace freshet::mysql::analysis
