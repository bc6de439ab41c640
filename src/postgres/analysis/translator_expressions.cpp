#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "postgres/analysis/built_ins.h"
#include "postgres/analysis/terms.h"
#include "postgres/analysis/translator.h"

namespace freshet::postgres {
namespace {

using derive::Expr;
using derive::make_expr;

/// The equality says by which collation it compares.
const Node& without_collate(const Node& operand) {
  const Node* inner = &operand;
  while (inner->is("COLLATEEXPR") || inner->is("COLLATE")) inner = &(*inner)["arg"];
  return *inner;
}

/// A domain over numeric(5, 0) takes '1.5' for 2, and one over varchar(2) cuts its text.
bool may_round_input(Dictionary& dictionary, Oid type) {
  static const std::set<Oid> sized{1042, 1043, 1083, 1114, 1184, 1186, 1266, 1560, 1562, 1700};
  return !is_built_in(type) && sized.contains(dictionary.types(type).base_type(type));
}

/// The function that a node calls; zero if it calls none.
Oid function_called_by(const Node& node) {
  for (const std::string_view field : {"funcid", "opfuncid", "aggfnoid", "winfnoid"}) {
    if (const Node* id = node.find(field)) return id->oid();
  }
  return 0;
}

}  // namespace

derive::ExprPtr Translator::expression(const Node& node, Scope& scope) {
  if (!node) return nullptr;
  const Level level(*this);
  if (node.is("VAR")) return variable(node, scope);
  note_outline(node);
  note_runtime_clock(node);
  if (node.is("PARAM")) return parameter(node, scope);
  if (node.is("SUBLINK")) return sublink(node, scope);
  if (node.is("BOOLEXPR")) return connective(node, scope);
  if (node.is("COALESCEEXPR") || node.is("COALESCE")) return coalesce(node, scope);
  if (node.is("SQLVALUEFUNCTION")) {
    // The first nine are CURRENT_DATE and its kin; the rest are the role, the database and the schema.
    if (node["op"].number() < 9) note_clock("CURRENT_TIMESTAMP or the like");
    if (node["op"].number() >= 9)
      analysis_.objects[std::string(derive::kSessionsRole)] =
          dictionary_.objects().role + " " + join(dictionary_.objects().path, " ");
    return make_expr({});
  }
  if (!is_plain_expression(node.text))
    throw FormatError(fmt::format("it has a construct that Freshet does not know, {}", quoted(node.text)));
  // The server writes such comparisons for CYCLE.
  if (const Node* id = node.find("opfuncid"); id != nullptr && id->oid() == 0 && is_built_in(node["opno"].oid()))
    return anything_of(node, scope);
  if (node.is("OPEXPR") && dictionary_.operation(node["opno"].oid()).equality)
    return equality(node, node["args"].at(0), node["args"].at(1), scope);
  if (node.is("SCALARARRAYOPEXPR")) {
    if (ExprPtr choices = any_equality(node, scope)) return choices;
  }
  if (std::optional<Wrapping> wrapping = as_wrapping(dictionary_, node)) {
    ExprPtr operand = expression(*wrapping->operand, scope);
    if (wrapping->wrapper.empty()) return operand;
    return make_expr({.kind = Expr::Kind::wrapped,
                      .operands = {std::move(operand)},
                      .wrapper = std::move(wrapping->wrapper),
                      .type = compared_as(dictionary_, type_of(node))});
  }
  const Oid function = function_called_by(node);
  return function == 0 ? anything_of(node, scope) : call(node, function, scope);
}

/// Adds `node`, or all that is in it if it is a list.
void Translator::add_operands(const Node& node, Scope& scope, std::vector<ExprPtr>& operands) {
  if (node.kind == Node::Kind::node) operands.push_back(expression(node, scope));
  if (node.kind != Node::Kind::list) return;
  for (const Node& item : node.items) add_operands(item, scope, operands);
}

derive::ExprPtr Translator::anything_of(const Node& node, Scope& scope) {
  Expr expr;
  for (const Node& item : node.items) add_operands(item, scope, expr.operands);
  return make_expr(std::move(expr));
}

derive::ExprPtr Translator::variable(const Node& node, Scope& scope) {
  Scope* owner = &scope;
  for (std::int64_t up = node["varlevelsup"].number(); up > 0 && owner != nullptr; --up) owner = owner->outer;
  if (owner == nullptr || node["varno"].index() - 1 >= owner->ranges.size())
    throw FormatError("it has a column that belongs to no table");
  Range& range = owner->ranges[node["varno"].index() - 1];
  const Node& entry = *range.entry;
  const std::int64_t number = node["varattno"].number();
  const std::size_t column = number > 0 ? static_cast<std::size_t>(number - 1) : derive::kWholeRow;
  if (const Node* aliases = entry.find("joinaliasvars"))
    return number > 0 ? expression(aliases->at(column), *owner) : anything_of(*aliases, *owner);
  if (const Node* groups = entry.find("groupexprs")) {
    // Only one query's outputs may share a subquery.
    if (owner != &scope) return expression(groups->at(column), *owner);
    if (!range.groups.contains(column)) range.groups[column] = expression(groups->at(column), scope);
    return range.groups[column];
  }
  if (entry["rtekind"].number() == 0) return table_column(range, number);
  return make_expr({.kind = Expr::Kind::column, .source = range.id, .column = column});
}

derive::ExprPtr Translator::table_column(const Range& range, std::int64_t number) {
  constexpr std::int64_t kXmin = -2;
  constexpr std::int64_t kTableOid = -6;
  if (number < 0 && number != kXmin && number != kTableOid) note_clock("a system column such as ctid");
  const std::vector<RelationInfo::Column>& columns = dictionary_.relation((*range.entry)["relid"].oid()).columns;
  const auto found = std::ranges::find(columns, number, &RelationInfo::Column::number);
  // A column that the dictionary lacks has only just been added, and the query is about to be read again.
  return make_expr(
      {.kind = Expr::Kind::column,
       .source = range.id,
       .column = found == columns.end() ? derive::kWholeRow : static_cast<std::size_t>(found - columns.begin())});
}

derive::ExprPtr Translator::parameter(const Node& node, const Scope& scope) {
  const std::size_t index = node["paramid"].index() - 1;
  const std::int64_t kind = node["paramkind"].number();
  if (kind == 0 && index < scope.arguments.size()) {
    const ExprPtr& argument = scope.arguments[index];
    const bool may_be_altered =
        argument && argument->kind == Expr::Kind::parameter && may_round_input(dictionary_, node["paramtype"].oid());
    return may_be_altered ? make_expr({.operands = {argument}}) : argument;
  }
  if (kind != 2 || scope.compared == 0) throw FormatError("it has a parameter that stands for nothing");
  return make_expr({.kind = Expr::Kind::column, .source = scope.compared, .column = index});
}

derive::ExprPtr Translator::equality(const Node& comparison, const Node& left, const Node& right, Scope& scope) {
  const Oid collation = comparison["inputcollid"].oid();
  const OperatorInfo& operation = dictionary_.operation(comparison["opno"].oid());
  Expr equal{.kind = Expr::Kind::equal};
  std::set<std::string> domains;
  for (const auto& [side, declared] : {std::pair(&left, operation.left), std::pair(&right, operation.right)}) {
    const Node& operand = without_collate(*side);
    const ValueType own = type_of(operand);
    equal.type = compared_as(dictionary_, {own.type, collation});
    domains.insert(equal.type.domain);
    constexpr Oid kAnyEnum = 3500;
    if (declared != kAnyEnum) domains.insert(compared_as(dictionary_, {declared, collation}).domain);
    equal.operands.push_back(expression(operand, scope));
    // A column may have been grouped by its own collation.
    if (equal.operands.back()->kind != Expr::Kind::parameter) domains.insert(compared_as(dictionary_, own).domain);
  }
  if (domains.size() != 1) equal.type = {};
  const FunctionInfo& function = dictionary_.function(comparison["opfuncid"].oid());
  if (is_built_in(function.id) || function.language == "c") return make_expr(std::move(equal));
  look_into(function, function.types, {}, scope, equal.operands);
  return make_expr({.operands = std::move(equal.operands)});
}

/// Null unless it is `x IN (a, b)`.
derive::ExprPtr Translator::any_equality(const Node& node, Scope& scope) {
  const Node* list = &node["args"].at(1);
  if (list->is("ARRAYCOERCEEXPR") && (*list)["elemexpr"].is("RELABELTYPE")) list = &(*list)["arg"];
  if (!node["useOr"].flag() || !(list->is("ARRAYEXPR") || list->is("ARRAY")) || (*list)["multidims"].flag() ||
      !dictionary_.operation(node["opno"].oid()).equality) {
    return nullptr;
  }
  const std::vector<Node>& elements = (*list)["elements"].items;
  if (std::ranges::all_of(elements, [](const Node& element) { return element.is("CONST"); })) return nullptr;
  Expr any{.kind = Expr::Kind::any};
  any.operands.reserve(elements.size());
  for (const Node& element : elements) any.operands.push_back(equality(node, node["args"].at(0), element, scope));
  return make_expr(std::move(any));
}

derive::ExprPtr Translator::sublink(const Node& node, Scope& scope) {
  enum Type : std::uint8_t { exists = 0, any = 2, scalar = 4 };
  const std::int64_t type = node["subLinkType"].number();
  Expr expr{.kind = type == exists || type == any ? Expr::Kind::some
                    : type == scalar              ? Expr::Kind::scalar
                                                  : Expr::Kind::other,
            .subquery = subquery(node["subselect"], scope, ++last_id_)};
  const derive::SourceId outer = std::exchange(scope.compared, expr.subquery->id);
  add_operands(node["testexpr"], scope, expr.operands);
  scope.compared = outer;
  return make_expr(std::move(expr));
}

derive::ExprPtr Translator::connective(const Node& node, Scope& scope) {
  const std::string& operation = node["boolop"].text;
  Expr expr{.kind = operation == "and" ? Expr::Kind::all : operation == "or" ? Expr::Kind::any : Expr::Kind::other};
  add_operands(node["args"], scope, expr.operands);
  return make_expr(std::move(expr));
}

derive::ExprPtr Translator::coalesce(const Node& node, Scope& scope) {
  const Oid collation = node["coalescecollid"].oid();
  Expr expr{.kind = Expr::Kind::first_of};
  for (const Node& argument : node["args"].items) {
    expr.operands.push_back(expression(argument, scope));
    if (type_of(argument).collation != collation) expr.kind = Expr::Kind::other;
  }
  return make_expr(std::move(expr));
}

}  // namespace freshet::postgres
