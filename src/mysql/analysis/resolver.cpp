#include "mysql/analysis/resolver.h"

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "mysql/analysis/parser.h"

namespace freshet::mysql::analysis {
namespace {

constexpr std::size_t kMostSteps = 5'000'000;

}  // namespace

void Resolver::spend(std::size_t steps) {
  steps_ += steps;
  if (steps_ > kMostSteps) throw Unclear("is too large");
}

derive::ExprPtr Resolver::make(derive::Expr expr) {
  nodes_ += 1 + expr.operands.size();
  if (nodes_ > derive::kMostQueryNodes) throw Unclear("is too large");
  return derive::make_expr(std::move(expr));
}

derive::SelectPtr Resolver::statement(const Query& query) && {
  derive::SelectPtr result = as_select(rows_of(query, {.schema = surroundings_.naming.default_schema}));
  for (const auto& [name, uses] : parameters_) {
    const auto& shapes = uses.shapes;
    if (!shapes.empty() && static_cast<std::size_t>(std::ranges::count(shapes, shapes.front())) >= uses.count)
      findings_.analysis().parameter_shapes.try_emplace(name, shapes.front());
  }
  return result;
}

Resolver::Rows Resolver::rows_of(const Query& query, Outside outside, Use use) {
  const Level level(depth_, derive::kDeepestQuery);
  spend(1 + query.with.size());
  std::deque<Cte> ctes;
  for (const NamedQuery& definition : query.with)
    outside.ctes = &ctes.emplace_back(Cte{&definition, &query, outside.scope, outside.ctes});
  if (query.kind == Query::Kind::select) return select(query, outside, use);

  Rows rows = combine(query, outside, use.first_arm);
  if (query.order.empty() && query.limit.empty()) return rows;
  const Relation all = derived(std::move(rows), {});
  Block block{.query = &query, .select = {.from = {all.source}}, .outputs = all.ranges.front()->fields};
  // A name that is none of its columns could be one of an arm's tables, so it is not looked for further out.
  Scope scope{.relations = {&all}, .block = &block, .outside = {nullptr, outside.ctes, outside.schema}};
  return finish(scope, use);
}

Resolver::Rows Resolver::combine(const Query& query, const Outside& outside, Fields* first_arm) {
  using Arms = derive::Source::Arms;
  Rows rows{.combined = query.kind == Query::Kind::union_all  ? Arms::all
                        : query.kind == Query::Kind::filtered ? Arms::first
                                                              : Arms::any};
  for (const Query& each : query.arms) {
    Rows arm = rows_of(each, outside, {false, rows.arms.empty() ? first_arm : nullptr});
    if (rows.arms.empty()) rows.fields = arm.fields;
    if (arm.fields.size() != rows.fields.size()) throw Unclear("has arms of different widths");
    spend(arm.fields.size());
    for (std::size_t place = 0; place < rows.fields.size(); ++place) {
      Value& known = rows.fields[place].value;
      const Value& next = arm.fields[place].value;
      if (known.is_null) {
        known = next;
      } else if (!next.is_null && next.type.domain != known.type.domain) {
        known = {};
      }
    }
    rows.arms.push_back(as_select(std::move(arm)));
  }
  return rows;
}

derive::SelectPtr Resolver::as_select(Rows rows) {
  if (rows.arms.size() == 1 && rows.combined == derive::Source::Arms::all) return rows.arms.front();
  const Relation all = derived(std::move(rows), {});
  derive::Select select{.from = {all.source}};
  for (const Field* field : all.fields) select.outputs.push_back(field->value.expr);
  return derive::make_select(std::move(select));
}

Resolver::Rows Resolver::select(const Query& query, const Outside& outside, Use use) {
  Block block{.query = &query};
  Scope scope{.block = &block, .outside = outside};
  std::deque<Relation> relations;
  for (const FromItem& item : query.from) {
    scope.relations.push_back(&relations.emplace_back(relation_of(item, scope)));
    block.select.from.push_back(relations.back().source);
  }
  for (const Node& condition : query.where) block.select.where = value_of(condition, scope).expr;
  scope.clause = Clause::outputs;
  for (const SelectItem& item : query.items) add_outputs(item, scope);
  if (use.first_arm != nullptr) *use.first_arm = block.outputs;
  return finish(scope, use);
}

void Resolver::add_outputs(const SelectItem& item, const Scope& scope) {
  Fields& outputs = scope.block->outputs;
  if (item.value.kind != Node::Kind::star) {
    const bool is_column = item.value.kind == Node::Kind::column;
    Value value = value_of(item.value, scope);
    // The server drops the spaces before an alias.
    const std::string name = item.alias.value_or(is_column ? item.value.path.back() : "");
    outputs.push_back({name.starts_with(' ') ? "" : folded(name), std::move(value)});
    return;
  }
  const std::size_t before = outputs.size();
  const auto add = [&](const Field& field) {
    if (field.visible) outputs.push_back({field.name, use(field)});
  };
  for (const Relation* relation : scope.relations) {
    spend(relation->ranges.size());
    if (item.value.path.empty()) {
      for (const Field* field : relation->fields) add(*field);
      continue;
    }
    for (const auto& range : relation->ranges) {
      if (is_named(*range, item.value.path)) std::ranges::for_each(range->fields, add);
    }
  }
  nodes_ += outputs.size() - before;
  if (outputs.size() == before || nodes_ > derive::kMostQueryNodes) throw Unclear("has a * that is not understood");
}

/// Resolves the clauses that follow the outputs.
Resolver::Rows Resolver::finish(Scope& scope, Use use) {
  Block& block = *scope.block;
  const Query& query = *block.query;
  derive::Select& select = block.select;
  for (const Field& output : block.outputs) select.outputs.push_back(output.value.expr);
  scope.clause = Clause::having;
  for (const Node& condition : query.having) select.others.push_back(value_of(condition, scope).expr);
  scope.clause = Clause::keys;
  for (const Node& node : query.order) select.others.push_back(key_of(node, scope, true));
  for (const Node& node : query.limit) select.others.push_back(value_of(node, scope).expr);
  for (const Window& window : query.windows) block.windows.push_back(&window);
  // Under a window function, MariaDB 10.11 can leave out the conditions that tie a subquery to its outer query.
  if (!block.windows.empty() && scope.outside.scope != nullptr && surroundings_.syntax.flavour == Flavour::mariadb) {
    select.others.push_back(std::exchange(select.where, nullptr));
    select.may_make_rows = true;
  }
  while (!block.windows.empty()) {
    const Window& window = *block.windows.back();
    block.windows.pop_back();
    std::vector<derive::ExprPtr> keys;
    keys.reserve(window.keys.size());
    for (const Node& node : window.keys) keys.push_back(value_of(node, scope).expr);
    for (const Node& node : window.others) select.others.push_back(value_of(node, scope).expr);
    if (!window.inherits || !keys.empty()) select.partitions.push_back(std::move(keys));
  }
  add_grouping(scope);
  if (query.distinct) select.partitions.push_back(select.outputs);

  // ORMs write EXISTS (... LIMIT 1).
  const bool keeps_first = query.limit.size() == 1 && query.limit.front().kind == Node::Kind::count &&
                           parse_integer<std::uint64_t>(query.limit.front().operands.front().text).value_or(0) > 0;
  if (!query.limit.empty() && !(use.only_tested && keeps_first)) select.partitions.emplace_back();
  return {.arms = {derive::make_select(std::move(select))}, .fields = std::move(block.outputs)};
}

void Resolver::add_grouping(Scope& scope) {
  Block& block = *scope.block;
  derive::Select& select = block.select;
  std::vector<derive::ExprPtr> keys;
  keys.reserve(block.query->group.size());
  for (const Node& node : block.query->group) keys.push_back(key_of(node, scope, false));
  select.aggregates = !keys.empty() || block.aggregates || block.may_aggregate;
  if (!select.aggregates) return;
  // ROLLUP ends with the group of all rows.
  if (block.query->rollup) std::ranges::move(std::exchange(keys, {}), std::back_inserter(select.others));
  select.may_make_rows = select.may_make_rows || keys.empty();
  select.partitions.insert(select.partitions.begin(), std::move(keys));
}

/// For GROUP BY and ORDER BY.
derive::ExprPtr Resolver::key_of(const Node& node, const Scope& scope, bool prefers_outputs) {
  Block& block = *scope.block;
  if (node.kind == Node::Kind::integer) {
    const std::size_t ordinal = parse_integer<std::size_t>(node.text).value_or(0);
    if (ordinal == 0 || ordinal > block.outputs.size()) throw Unclear("has an ordinal that is no column's");
    return block.outputs[ordinal - 1].value.expr;
  }
  if (prefers_outputs && node.kind == Node::Kind::column) {
    if (const std::vector<Value> outputs = outputs_named(node.path, block); !outputs.empty())
      return other_of(outputs).expr;
  }
  const std::size_t references = block.references;
  const Value key = value_of(node, scope);
  if (block.references > references || node.kind == Node::Kind::call || node.kind == Node::Kind::null) return key.expr;
  // A parameter can be an ordinal too.
  derive::Expr any{.operands = block.select.outputs};
  any.operands.push_back(key.expr);
  return make(std::move(any));
}

}  // namespace freshet::mysql::analysis
