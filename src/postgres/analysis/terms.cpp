#include "postgres/analysis/terms.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "postgres/client/syntax.h"
#include "postgres/schema/types.h"

namespace freshet::postgres {
namespace {

constexpr Oid kBoolType = 16;
constexpr Oid kTextType = 25;
constexpr Oid kVarcharType = 1043;
constexpr Oid kUuidType = 2950;

bool is_integer_type(Oid type) {
  return type == 20 || type == 21 || type == 23;
}

std::string domain_of_type(const Catalog& catalog, Oid base) {
  // Not "char" and name, which cut a parameter short; nor money, arrays and the like, which compare by other settings.
  static const std::set<Oid> plain{16,   17,   26,   700,  701,  774,  829,  869,  1042, 1082,
                                   1083, 1114, 1184, 1186, 1266, 1560, 1562, 1700, 2950};
  if (is_integer_type(base)) return "integer";
  if (base == kTextType || base == kVarcharType) return "text";
  const bool is_plain = is_built_in(base) ? plain.contains(base) : catalog.types.at(base).parts.empty();
  return is_plain ? std::to_string(base) : "";
}

Oid base_type_of(Dictionary& dictionary, Oid type) {
  return type == 0 ? 0 : dictionary.types(type).base_type(type);
}

std::string bytes_of(const Node& constant) {
  std::string bytes;
  for (const Node& byte : constant["constvalue"].items) bytes += static_cast<char>(byte.number());
  return bytes;
}

/// Of the first four. The server's byte order must be the usual one.
std::uint32_t little_endian(const std::string& bytes) {
  std::uint32_t value = 0;
  for (std::size_t place = 4; place-- > 0;) value = (value << 8U) | static_cast<unsigned char>(bytes[place]);
  return value;
}

/// Nothing unless it is a boolean, a small whole number or plain text.
std::optional<std::string> constant_sql(const Node& constant) {
  const Oid type = constant["consttype"].oid();
  if (const std::optional<std::string> text = plain_text_of(constant); text && type == kTextType)
    return literal(*text) + "::text";
  const std::string bytes = bytes_of(constant);
  if (bytes.size() != 8 || bytes.substr(4) != std::string(4, '\0')) return std::nullopt;
  if (type == kBoolType) return little_endian(bytes) == 0 ? "false" : "true";
  if (!is_integer_type(type)) return std::nullopt;
  return fmt::format("{}::int{}", little_endian(bytes), type == 20 ? 8 : type == 21 ? 2 : 4);
}

std::optional<Wrapping> as_call(Dictionary& dictionary, const Node& call) {
  const bool is_operator = call.is("OPEXPR");
  const Oid id = call[is_operator ? "opfuncid" : "funcid"].oid();
  if (!is_built_in(id) || (is_operator ? !is_built_in(call["opno"].oid()) : call["funcvariadic"].flag()))
    return std::nullopt;
  const FunctionInfo& function = dictionary.function(id);
  const std::vector<Node>& arguments = call["args"].items;
  const auto varies = [](const Node& argument) { return !argument.is("CONST"); };
  if (function.volatility != 'i' || !function.strict || function.returns_set ||
      std::ranges::count_if(arguments, varies) != 1 || (is_operator && arguments.size() != 2)) {
    return std::nullopt;
  }
  const Node& operand = *std::ranges::find_if(arguments, varies);
  const Oid type = base_type_of(dictionary, type_of(operand).type);
  if (type == 0 || !is_built_in(type)) return std::nullopt;
  if (!is_operator && function.name.starts_with("int") && arguments.size() == 1 && call["funcformat"].number() != 0 &&
      is_integer_type(type) && is_integer_type(type_of(call).type)) {
    return Wrapping{&operand};
  }
  derive::Wrapper wrapper{is_operator ? "(" : fmt::format("pg_catalog.{}(", identifier(function.name))};
  std::string* side = &wrapper.before;
  for (const Node& argument : arguments) {
    if (&argument != &arguments.front())
      *side +=
          is_operator ? fmt::format(" operator(pg_catalog.{}) ", dictionary.operation(call["opno"].oid()).name) : ", ";
    if (&argument == &operand) side = &wrapper.after;
    const std::optional<std::string> sql =
        &argument == &operand ? "::" + dictionary.types(type).types.at(type).name : constant_sql(argument);
    if (!sql) return std::nullopt;
    *side += *sql;
  }
  wrapper.after += ")";
  return Wrapping{&operand, std::move(wrapper)};
}

std::string expression_term(Dictionary& dictionary, const RelationInfo& relation, const Node& expression) {
  if (expression.is("VAR")) {
    const auto column =
        std::ranges::find(relation.columns, expression["varattno"].number(), &RelationInfo::Column::number);
    return column == relation.columns.end() ? "" : db::sql_identifier(column->name, db::Dialect::postgres);
  }
  const std::optional<Wrapping> wrapping = as_wrapping(dictionary, expression);
  const std::string inner = wrapping ? expression_term(dictionary, relation, *wrapping->operand) : "";
  return inner.empty() ? "" : wrapping->wrapper.around(inner);
}

derive::Index index_for(Dictionary& dictionary, const RelationInfo& relation, const RelationInfo::Index& info) {
  const Node expressions = info.expressions.empty() ? Node() : parse_node_tree(info.expressions);
  derive::Index index{.unique =
                          info.unique && info.of == relation.id && (relation.kind == 'p' || !relation.has_children)};
  std::size_t next = 0;
  for (const std::optional<std::string>& column : info.terms) {
    std::string& term = index.terms.emplace_back();
    if (column && !column->empty()) term = db::sql_identifier(*column, db::Dialect::postgres);
    if (!column && expressions) term = expression_term(dictionary, relation, expressions.at(next++));
  }
  return index;
}

std::vector<derive::Index> indexes_for(Dictionary& dictionary, const RelationInfo& relation) {
  std::vector<derive::Index> indexes;
  std::map<std::string, std::set<Oid>> holders;
  for (const RelationInfo::Index& info : relation.indexes) {
    derive::Index index = index_for(dictionary, relation, info);
    holders[index.terms.front()].insert(info.of);
    if (info.of == relation.id && (relation.kind == 'p' || !relation.has_children)) indexes.push_back(std::move(index));
  }
  // Each partition may have been given its own.
  for (const auto& [term, members] : holders) {
    if (relation.has_children && std::ranges::includes(members, relation.bulk)) indexes.push_back({{term}});
  }
  return indexes;
}

std::string why_unlogged(const RelationInfo& relation) {
  const std::map<char, std::string_view> kinds{
      {'r', "unlogged"}, {'m', "a materialized view"}, {'f', "a foreign table"}, {'S', "a sequence"}};
  const bool is_system = is_built_in(relation.id);
  if (!is_system && (relation.kind == 'p' || (relation.kind == 'r' && relation.permanent))) return {};
  return fmt::format("{} is {}, so its changes are not in the log", relation.sql_name,
                     is_system || !kinds.contains(relation.kind) ? "a system table" : kinds.at(relation.kind));
}

}  // namespace

std::optional<std::string> plain_text_of(const Node& constant) {
  const Oid type = constant["consttype"].oid();
  if (type != kTextType && type != kVarcharType) return std::nullopt;
  const std::string bytes = bytes_of(constant);
  const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~'; };
  const bool fits = bytes.size() >= 4 && little_endian(bytes) == bytes.size() * 4 &&
                    std::all_of(bytes.begin() + 4, bytes.end(), is_plain);
  return fits ? std::optional(bytes.substr(4)) : std::nullopt;
}

ValueType type_of(const Node& expression) {
  static const std::map<std::string_view, std::pair<std::string_view, std::string_view>> fields{
      {"VAR", {"vartype", "varcollid"}},
      {"CONST", {"consttype", "constcollid"}},
      {"PARAM", {"paramtype", "paramcollid"}},
      {"FUNCEXPR", {"funcresulttype", "funccollid"}},
      {"OPEXPR", {"opresulttype", "opcollid"}},
      {"RELABELTYPE", {"resulttype", "resultcollid"}},
      {"COERCEVIAIO", {"resulttype", "resultcollid"}},
      {"COERCETODOMAIN", {"resulttype", "resultcollid"}},
      {"AGGREF", {"aggtype", "aggcollid"}},
      {"ARRAYEXPR", {"array_typeid", "array_collid"}},
      {"COALESCEEXPR", {"coalescetype", "coalescecollid"}}};
  if (expression.is("SUBLINK") && expression["subLinkType"].number() == 4)
    return type_of(expression["subselect"]["targetList"].at(0)["expr"]);
  const auto found = fields.find(expression.text);
  if (found == fields.end()) return {};
  return {expression[found->second.first].oid(), expression[found->second.second].oid()};
}

derive::Type compared_as(Dictionary& dictionary, ValueType type) {
  if (type.type == 0) return {};
  const Catalog& catalog = dictionary.types(type.type);
  const Oid base = catalog.base_type(type.type);
  derive::Type result{domain_of_type(catalog, base), type_shape(catalog, base), type_folds(catalog, base)};
  // A time can be written in many ways, but is printed in one.
  result.prints_alike = !result.folds || base == 1083 || base == 1114 || base == 1184;
  if (base == 1700) result.folding = model::Folding::numeral;
  if (base == 1042 || (!is_built_in(base) && catalog.types.at(base).name == "citext"))
    result.folding = model::Folding::ascii;
  if (result.domain.empty() || !dictionary.objects().folding_collations.contains(type.collation)) return result;
  return {fmt::format("{} {}", result.domain, type.collation)};
}

std::optional<Wrapping> as_wrapping(Dictionary& dictionary, const Node& expression) {
  if (expression.is("FUNCEXPR") || expression.is("OPEXPR")) return as_call(dictionary, expression);
  const bool prints = expression.is("COERCEVIAIO");
  if (!prints && !expression.is("RELABELTYPE") && !expression.is("COERCETODOMAIN")) return std::nullopt;
  const Node& operand = expression["arg"];
  const ValueType from{base_type_of(dictionary, type_of(operand).type), type_of(operand).collation};
  const ValueType to{base_type_of(dictionary, type_of(expression).type), type_of(expression).collation};
  const auto is_text = [](Oid type) { return type == kTextType || type == kVarcharType; };
  if (prints) {
    const bool is_stable = (is_integer_type(from.type) || from.type == kUuidType) && is_text(to.type);
    return is_stable && to.collation == kDefaultCollation ? std::optional(Wrapping{&operand, {"", "::text"}})
                                                          : std::nullopt;
  }
  const bool keeps_type = from.type == to.type || (is_text(from.type) && is_text(to.type));
  return keeps_type && from.collation == to.collation ? std::optional(Wrapping{&operand}) : std::nullopt;
}

std::string rule_name_of(const RelationInfo& relation) {
  return relation.visible && relation.name.find('.') == std::string::npos ? relation.name : relation.sql_name;
}

std::shared_ptr<const derive::Table> table_for(Dictionary& dictionary, Oid id) {
  const RelationInfo& relation = dictionary.relation(id);
  if (const auto known = dictionary.tables().find(id); known != dictionary.tables().end()) return known->second;
  derive::Table table{.name = rule_name_of(relation),
                      .sql_name = relation.sql_name,
                      .schema = relation.schema,
                      .bare_name = relation.name,
                      .indexes = indexes_for(dictionary, relation),
                      .large = relation.large,
                      .hidden = relation.filtered ? "row security hides some of its rows" : "",
                      .secured = relation.secured,
                      .unlogged = why_unlogged(relation),
                      .version = relation.version};
  table.columns.reserve(relation.columns.size());
  for (const RelationInfo::Column& column : relation.columns) {
    derive::Wrapper collated;
    if (!column.collation_name.empty()) collated = {"(", fmt::format(" collate {})", column.collation_name)};
    table.columns.push_back({column.name, compared_as(dictionary, {column.type, column.collation}), collated,
                             column.version + type_version(dictionary.types(column.type), column.type),
                             column.readable});
  }
  return dictionary.tables()[id] = std::make_shared<const derive::Table>(std::move(table));
}

}  // namespace freshet::postgres
