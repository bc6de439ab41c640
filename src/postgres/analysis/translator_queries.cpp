#include <fmt/core.h>

#include <algorithm>

#include "postgres/analysis/terms.h"
#include "postgres/analysis/translator.h"

namespace freshet::postgres {
namespace {

using derive::Expr;

enum RangeKind : std::uint8_t { kRelationRange = 0, kSubqueryRange = 1, kCteRange = 6 };

std::size_t range_of_first_arm(const Node& operation) {
  return operation.is("RANGETBLREF") ? operation["rtindex"].index() - 1 : range_of_first_arm(operation["larg"]);
}

/// A list of OIDs begins with the letter "o".
std::vector<ValueType> column_types(const Node& operation) {
  std::vector<ValueType> types;
  for (std::size_t place = 1; place < operation["colTypes"].items.size(); ++place)
    types.push_back({operation["colTypes"].at(place).oid(), operation["colCollations"].at(place).oid()});
  return types;
}

bool is_union(const Node& operation) {
  return operation.is("SETOPERATIONSTMT") && operation["op"].number() == 1;
}

}  // namespace

Translator::Scope Translator::open_scope(const Node& query, Scope& outer) {
  if (query["commandType"].number() != 1 || query["hasModifyingCTE"].flag()) throw FormatError("it changes rows");
  Scope scope{.query = &query, .outer = &outer, .arguments = outer.arguments, .any_role = outer.any_role};
  nodes_ += query["rtable"].items.size();
  scope.ranges.reserve(query["rtable"].items.size());
  for (const Node& entry : query["rtable"].items) scope.ranges.push_back({&entry, ++last_id_});
  return scope;
}

derive::Select Translator::select(const Node& query, Scope& outer) {
  const Level level(*this);
  Scope scope = open_scope(query, outer);
  derive::Select result;
  if (const Node& operation = query["setOperations"]) {
    // The outputs name the columns of the first arm, and mean those of the whole.
    const derive::SourceId id = scope.ranges.at(range_of_first_arm(operation)).id;
    result.from.push_back(set_operation(operation, scope, id));
  }
  for (const Node& item : query["jointree"]["fromlist"].items) result.from.push_back(source(item, scope));
  result.where = expression(query["jointree"]["quals"], scope);
  add_outputs(scope, result);
  for (const std::string_view field : {"havingQual", "limitOffset", "limitCount"})
    add_operands(query[field], scope, result.others);
  if (query["limitOffset"] || query["limitCount"]) result.partitions.emplace_back();
  for (const Node& mark : query["rowMarks"].items) {
    if (mark["waitPolicy"].number() == 1) note_clock("SKIP LOCKED");
  }
  return result;
}

void Translator::add_outputs(Scope& scope, derive::Select& select) {
  const Node& query = *scope.query;
  std::map<std::int64_t, ExprPtr> by_reference;
  for (const Node& target : query["targetList"].items) {
    const ExprPtr expr = expression(target["expr"], scope);
    const std::int64_t reference = target["ressortgroupref"].number();
    by_reference[reference] = expr;
    if (!target["resjunk"].flag()) select.outputs.push_back(expr);
    if (reference != 0 || target["resjunk"].flag() || query["hasTargetSRFs"].flag()) select.others.push_back(expr);
  }
  const auto keys = [&by_reference](const Node& clauses) {
    std::vector<ExprPtr> found;
    found.reserve(clauses.items.size());
    for (const Node& clause : clauses.items) found.push_back(by_reference.at(clause["tleSortGroupRef"].number()));
    return found;
  };
  const bool has_sets = static_cast<bool>(query["groupingSets"]);
  select.aggregates = query["hasAggs"].flag() || query["groupClause"] || query["havingQual"] || has_sets;
  select.may_make_rows = select.aggregates && (!query["groupClause"] || has_sets);
  if (select.aggregates) select.partitions.push_back(has_sets ? std::vector<ExprPtr>() : keys(query["groupClause"]));
  for (const Node& window : query["windowClause"].items) {
    select.partitions.push_back(keys(window["partitionClause"]));
    add_operands(window["startOffset"], scope, select.others);
    add_operands(window["endOffset"], scope, select.others);
  }
  if (query["distinctClause"]) select.partitions.push_back(keys(query["distinctClause"]));
}

derive::SourcePtr Translator::subquery(const Node& query, Scope& outer, derive::SourceId id) {
  return derive::make_source(
      {.kind = derive::Source::Kind::subquery, .id = id, .arms = {derive::make_select(select(query, outer))}});
}

derive::SourcePtr Translator::source(const Node& item, Scope& scope) {
  const Level level(*this);
  if (item.is("RANGETBLREF")) return range_source(item["rtindex"].index() - 1, scope);
  const std::int64_t type = item["jointype"].number();
  if (type < 0 || type > 3) throw FormatError("it has an unknown kind of join");
  derive::Source join{.kind = derive::Source::Kind::join,
                      .join = type == 0   ? derive::Source::Join::inner
                              : type == 2 ? derive::Source::Join::full
                                          : derive::Source::Join::left,
                      .left = source(item["larg"], scope),
                      .right = source(item["rarg"], scope),
                      .on = expression(item["quals"], scope)};
  if (type == 3) std::swap(join.left, join.right);
  return derive::make_source(std::move(join));
}

derive::SourcePtr Translator::range_source(std::size_t index, Scope& scope) {
  const Range& range = scope.ranges.at(index);
  const Node& entry = *range.entry;
  const std::int64_t kind = entry["rtekind"].number();
  if (kind == kRelationRange) return table_source(index, scope);
  if (kind == kSubqueryRange) return subquery(entry["subquery"], scope, range.id);
  if (kind == kCteRange) return cte_source(range, scope);
  derive::Source rows{.id = range.id};
  for (const Node& field : entry.items) {
    if (field.field != "alias" && field.field != "eref") add_operands(field, scope, rows.inputs);
  }
  return derive::make_source(std::move(rows));
}

derive::SourcePtr Translator::table_source(std::size_t index, Scope& scope) {
  const Range& range = scope.ranges[index];
  const Node& entry = *range.entry;
  derive::Source table{
      .kind = derive::Source::Kind::table, .id = range.id, .table = table_for(dictionary_, entry["relid"].oid())};
  if (entry["tablesample"]) note_clock("TABLESAMPLE");
  add_operands(entry["tablesample"], scope, table.inputs);
  add_operands(entry["securityQuals"], scope, table.inputs);
  const RelationInfo& relation = dictionary_.relation(entry["relid"].oid());
  const Call own{relation.id};
  // A policy may read its own table through a function.
  if (scope.any_role && std::ranges::count(calls_, own) == 0) {
    calls_.push_back(own);
    for (const Oid id : relation.policies) table.inputs.push_back(policy(id, relation, range));
    calls_.pop_back();
  }
  return derive::make_source(std::move(table));
}

derive::ExprPtr Translator::policy(Oid id, const RelationInfo& relation, const Range& range) {
  const Result found =
      connection_.query("select pg_get_expr(polqual, polrelid) from pg_policy where oid = $1", {std::to_string(id)});
  // If it has only just been dropped, the query is about to be read again.
  const Node& query = read_query(
      {fmt::format("select ({}\n) from only {}", found.rows() == 0 ? "true" : found.text(0, 0), relation.sql_name)});
  Scope top{.any_role = true};
  Scope scope = open_scope(query, top);
  scope.ranges.at(0).id = range.id;
  return anything_of(query["targetList"], scope);
}

derive::SourcePtr Translator::cte_source(const Range& range, Scope& scope) {
  const Node& entry = *range.entry;
  if (entry["self_reference"].flag()) return derive::make_source({.id = range.id});
  Scope* owner = &scope;
  for (std::int64_t up = entry["ctelevelsup"].number(); up > 0 && owner != nullptr; --up) owner = owner->outer;
  if (owner == nullptr || owner->query == nullptr) throw FormatError("it has a CTE that belongs to no query");
  for (const Node& cte : (*owner->query)["cteList"].items) {
    if (cte["ctename"].text != entry["ctename"].text) continue;
    derive::Source use = *subquery(cte["ctequery"], *owner, range.id);
    if (cte["cterecursive"].flag()) use.combined = derive::Source::Arms::recursive;
    return derive::make_source(std::move(use));
  }
  throw FormatError("it has a CTE that cannot be found");
}

derive::SourcePtr Translator::set_operation(const Node& operation, Scope& scope, derive::SourceId id) {
  derive::Source combined{.kind = derive::Source::Kind::subquery,
                          .id = id,
                          .combined = !is_union(operation)      ? derive::Source::Arms::first
                                      : operation["all"].flag() ? derive::Source::Arms::all
                                                                : derive::Source::Arms::any};
  add_arms(operation, scope, combined);
  return derive::make_source(std::move(combined));
}

void Translator::add_arms(const Node& operation, Scope& scope, derive::Source& combined) {
  const Level level(*this);
  const std::vector<ValueType> types = column_types(operation);
  for (const Node* side : {&operation["larg"], &operation["rarg"]}) {
    if (is_union(operation) && is_union(*side) && (*side)["all"].flag() == operation["all"].flag() &&
        column_types(*side) == types) {
      add_arms(*side, scope, combined);
      continue;
    }
    derive::Select arm;
    std::vector<ValueType> own;
    if (side->is("RANGETBLREF")) {
      const Node& query = (*scope.ranges.at((*side)["rtindex"].index() - 1).entry)["subquery"];
      arm = select(query, scope);
      for (const Node& target : query["targetList"].items) own.push_back(type_of(target["expr"]));
    } else {
      const derive::SourceId id = ++last_id_;
      arm.from.push_back(set_operation(*side, scope, id));
      own = column_types(*side);
      for (std::size_t column = 0; column < own.size(); ++column)
        arm.outputs.push_back(derive::make_expr({.kind = Expr::Kind::column, .source = id, .column = column}));
    }
    // The tree does not show that an arm's columns are cast.
    for (std::size_t column = 0; column < arm.outputs.size(); ++column) {
      const std::string domain = compared_as(dictionary_, types.at(column)).domain;
      const bool is_alike = own.at(column) == types.at(column) ||
                            (!domain.empty() && own.at(column).collation == types.at(column).collation &&
                             compared_as(dictionary_, own.at(column)).domain == domain);
      if (!is_alike) arm.outputs[column] = derive::make_expr({.operands = {arm.outputs[column]}});
    }
    combined.arms.push_back(derive::make_select(std::move(arm)));
  }
}

}  // namespace freshet::postgres
