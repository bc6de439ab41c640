#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "derive/derive.h"
#include "postgres/analysis/built_ins.h"
#include "postgres/analysis/terms.h"
#include "postgres/analysis/translator.h"
#include "postgres/client/syntax.h"

namespace freshet::postgres {
namespace {

constexpr std::size_t kDeepestCall = 8;

bool has_subquery(const derive::ExprPtr& expr) {
  return expr->subquery || std::ranges::any_of(expr->operands, has_subquery);
}

}  // namespace

derive::ExprPtr Translator::call(const Node& node, Oid id, Scope& scope) {
  const FunctionInfo& function = dictionary_.function(id);
  std::vector<Oid> types = function.types;
  std::vector<ExprPtr> arguments;
  derive::Expr expr;
  if (is_built_in(id) || !(node.is("FUNCEXPR") || node.is("OPEXPR"))) {
    expr.operands.push_back(anything_of(node, scope));
  } else {
    // Inside the function, its arguments have the collation of the call.
    const bool collates = node["inputcollid"].oid() != 0 && node["inputcollid"].oid() != kDefaultCollation;
    arguments.assign(types.size(), derive::make_expr({}));
    std::size_t next = 0;
    for (const Node& given : node["args"].items) {
      const bool is_named = given.is("NAMEDARGEXPR");
      const Node& argument = is_named ? given["arg"] : given;
      const std::size_t place = is_named ? given["argnumber"].index() : next++;
      const ExprPtr& value = expr.operands.emplace_back(expression(argument, scope));
      if (place >= types.size()) continue;
      if (const Oid type = type_of(argument).type; type != 0) types[place] = type;
      if (!collates && !has_subquery(value)) arguments[place] = value;
    }
    if (node["args"].items.size() < types.size() && !function.defaults.empty())
      add_operands(keep(parse_node_tree(function.defaults)), scope, expr.operands);
  }
  look_into(function, types, arguments, scope, expr.operands);
  return derive::make_expr(std::move(expr));
}

/// Adds to `operands` what the function reads. `arguments` is empty if they are not known.
void Translator::look_into(const FunctionInfo& function, const std::vector<Oid>& types,
                           std::span<const ExprPtr> arguments, Scope& scope, std::vector<ExprPtr>& operands) {
  if (!is_built_in(function.id)) {
    note_object("function", function.schema, function.name, function.version);
    note_shadows(function.schema, function.name);
  }
  if (const auto* tables = derive::declared_tables(options_.functions, function.schema, function.name)) {
    for (const std::string& table : *tables) read_whole(function, table);
  } else if (is_built_in(function.id)) {
    const Input input = hidden_input(function);
    if (input == Input::clock) note_clock(function.name + "()");
    if (input == Input::unknown)
      note_unbounded(derive::undeclared_function(function.name, "depends on more than its arguments"));
  } else if (!function.parts.empty()) {
    for (const Oid id : function.parts) {
      const FunctionInfo& part = dictionary_.function(id);
      look_into(part, part.types, {}, scope, operands);
    }
  } else if (function.language == "sql") {
    if (ExprPtr inside = body(function, types, arguments, scope)) operands.push_back(std::move(inside));
  } else if (function.volatility != 'i' || (function.language != "c" && function.language != "internal")) {
    // Nothing keeps a function from being declared IMMUTABLE and reading a table. An extension's word is taken.
    const std::string_view also = function.language == "c" ? " and is not immutable" : "";
    note_unbounded(derive::undeclared_function(function.name,
                                               fmt::format("is written in {}{}", one_line(function.language), also)));
  }
}

derive::ExprPtr Translator::body(const FunctionInfo& function, const std::vector<Oid>& types,
                                 std::span<const ExprPtr> arguments, const Scope& caller) {
  // A function that calls itself is read once more, for any arguments. That stands for all deeper calls.
  const bool recurs = std::ranges::count(calls_, function.id, &Call::function) > 0;
  const Call own{function.id, !recurs && !arguments.empty()};
  if (std::ranges::count(calls_, own) > 0) return nullptr;
  if (calls_.size() == kDeepestCall) throw FormatError(fmt::format("its functions are over {} deep", kDeepestCall));
  if (function.definer && !function.search_path) {
    note_unbounded(derive::undeclared_function(function.name, "is SECURITY DEFINER and sets no search_path"));
    return nullptr;
  }
  const std::vector<ExprPtr> unknown(types.size(), derive::make_expr({}));
  Scope top{.arguments = own.knows_arguments ? arguments : unknown, .any_role = caller.any_role || function.definer};
  const std::optional<std::string> path = function.search_path ? function.search_path : search_path_;
  const Node* query = nullptr;
  try {
    query = &read_query({body_as_query(function, types), types, function.parsed_body ? std::nullopt : path});
  } catch (const SqlError& error) {
    if (error.timed_out()) throw;
    note_unbounded(
        derive::undeclared_function(function.name, fmt::format("cannot be read as one SELECT ({})", error.what())));
    return nullptr;
  }
  calls_.push_back(own);
  const std::optional<std::string> outer_path = std::exchange(search_path_, path);
  derive::Expr inside{.subquery = subquery(*query, top, ++last_id_)};
  search_path_ = outer_path;
  calls_.pop_back();
  return derive::make_expr(std::move(inside));
}

// A column's name goes before an argument's, as an inner query's does before an outer one's.
std::string Translator::body_as_query(const FunctionInfo& function, const std::vector<Oid>& types) {
  std::string text(without_semicolon(function.body));
  if (function.parsed_body) {
    text = connection_.query("select pg_get_function_sqlbody($1)", {std::to_string(function.id)}).text(0, 0);
    constexpr std::string_view kReturn = "RETURN";
    constexpr std::string_view kBegin = "BEGIN ATOMIC";
    constexpr std::string_view kEnd = "END";
    if (text.starts_with(kBegin))
      text =
          std::string(trim(without_semicolon(text.substr(kBegin.size(), text.size() - kBegin.size() - kEnd.size()))));
    if (text.starts_with(kReturn)) text.replace(0, kReturn.size(), "select");
  }
  std::vector<std::string> named;
  std::string rows;
  for (std::size_t place = 0; place < function.names.size(); ++place) {
    const std::string& name = function.names[place];
    if (name.empty()) continue;
    named.push_back(fmt::format("${} as {}", place + 1, identifier(name)));
    // The body can name a field of a row as it would a table's column.
    if (name != function.name && !dictionary_.types(types[place]).types.at(types[place]).fields.empty())
      rows += fmt::format(" (select (${}).*) as {},", place + 1, identifier(name));
  }
  return fmt::format("select freshet_body.* from (select {}) as {},{} lateral ({}\n) as freshet_body",
                     join(named, ", "), identifier(function.name), rows, text);
}

void Translator::read_whole(const FunctionInfo& function, const std::string& table) {
  if (!read_whole_.insert(table).second) return;
  std::string refusal;
  for (const std::vector<std::string>& name : readings_of(table)) {
    std::vector<std::string> parts;
    std::ranges::transform(name, std::back_inserter(parts), identifier);
    try {
      Scope top{.any_role = true};
      derive::SelectPtr all = derive::make_select(select(read_query({"select * from " + join(parts, ".")}), top));
      analysis_.selects.push_back(std::move(all));
      return;
    } catch (const SqlError& error) {
      if (error.timed_out()) throw;
      if (refusal.empty()) refusal = error.what();
    }
  }
  note_unbounded(fmt::format("`functions` says that {}() reads {}, but {}. Correct the name.", one_line(function.name),
                             quoted(table), refusal));
}

}  // namespace freshet::postgres
