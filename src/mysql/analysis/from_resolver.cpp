#include <algorithm>

#include "base/text.h"
#include "mysql/analysis/parser.h"
#include "mysql/analysis/resolver.h"

namespace freshet::mysql::analysis {

/// `before` has the items that LATERAL can see.
Resolver::Relation Resolver::relation_of(const FromItem& item, const Scope& before) {
  const Level level(depth_, derive::kDeepestQuery);
  // There it may see what comes after it, which would then hide the columns of an outer query.
  const bool is_lateral = item.lateral || item.kind == FromItem::Kind::json_table;
  if (is_lateral && before.in_right_join && before.outside.scope != nullptr)
    throw Unclear("has a lateral item in a RIGHT JOIN");
  switch (item.kind) {
    case FromItem::Kind::named:
      return named(item, before.outside);
    case FromItem::Kind::derived:
      return derived(rows_of(*item.query, item.lateral ? before.inside() : before.outside), {item.alias}, item.columns);
    case FromItem::Kind::json_table:
      return assemble({.inputs = {value_of(*item.value, before).expr}},
                      {.alias = item.alias, .fields = Fields(item.columns.size())}, item.columns);
    default:
      return join(item, before);
  }
}

Resolver::Relation Resolver::named(const FromItem& item, const Outside& outside) {
  const std::string& alias = item.alias.empty() ? item.path.back() : item.alias;
  if (Cte* cte = item.path.size() == 1 ? find_cte(item.path.front(), outside.ctes) : nullptr)
    return use_cte(*cte, alias, outside);
  const ObjectName name = findings_.relation_name(item.path, outside.schema);
  const Object& found = findings_.find(name);
  if (found.table && !is_system_schema(name.name.schema)) return use_table(found, alias);
  if (found.text.empty()) throw Unclear("reads something whose columns are not known");
  return use_view(name, found, alias);
}

Resolver::Cte* Resolver::find_cte(const std::string& name, Cte* last) {
  const std::string lower = folded(name);
  const auto is_alike = [&](const NamedQuery& cte) { return folded(cte.name) == lower; };
  for (Cte* cte = last; cte != nullptr; cte = cte->earlier) {
    const std::vector<NamedQuery>& siblings = cte->owner->with;
    const bool sees_later = cte->is_open && cte->owner->recursive;
    spend(20 * (sees_later ? siblings.size() : 1));
    if (cte->definition->name == name) return cte;
    // Only MariaDB ignores the case, or finds one that comes later.
    if (is_alike(*cte->definition) || (sees_later && std::any_of(cte->definition, &siblings.back() + 1, is_alike)))
      throw Unclear("has a name that is a CTE's on some servers");
  }
  return nullptr;
}

Resolver::Relation Resolver::use_cte(Cte& cte, const std::string& alias, const Outside& outside) {
  const NamedQuery& definition = *cte.definition;
  if (cte.is_open) {
    if (cte.first_arm.empty()) throw Unclear("has a CTE that begins with itself");
    cte.uses_itself = true;
    Range range{.alias = alias};
    for (const Field& field : cte.first_arm) range.fields.push_back({field.name});
    return assemble({}, std::move(range), definition.columns);
  }
  Cte open{cte.definition, cte.owner, cte.scope, cte.earlier, true};
  // What a column of an outer query means is clear only if the same queries are around this use of it.
  const Outside around{outside.scope == cte.scope ? cte.scope : nullptr, cte.owner->recursive ? &open : cte.earlier,
                       outside.schema};
  Rows rows = rows_of(*definition.query, around, {false, &open.first_arm});
  if (open.uses_itself) {
    Fields fields = rows.fields;
    for (Field& field : fields) field.value = {};
    rows = {{as_select(std::move(rows))}, derive::Source::Arms::recursive, std::move(fields)};
  }
  return derived(std::move(rows), {alias}, definition.columns);
}

Resolver::Relation Resolver::use_table(const Object& table, const std::string& alias) {
  const TableDefinition& definition = table.definition;
  Range range{.alias = alias, .schema = definition.name.schema, .has_other_names = !definition.row_end.empty()};
  range.fields.reserve(definition.columns.size());
  for (const ColumnDefinition& column : definition.columns) {
    range.fields.push_back({.name = folded(column.name),
                            .value = {.type = table.table->columns[range.fields.size()].type},
                            .visible = !column.invisible,
                            .generated_in = column.formula.empty() ? nullptr : &table});
  }
  return assemble({.kind = derive::Source::Kind::table, .table = table.table}, std::move(range), {});
}

Resolver::Relation Resolver::use_view(const ObjectName& name, const Object& view, const std::string& alias) {
  if (!views_.contains(&view)) {
    spend(view.text.size());
    const Syntax syntax = surroundings_.syntax.under({});
    const Tokens tokens = tokenize(view.text, syntax);
    views_[&view] = Parser(tokens, syntax).view();
    findings_.analysis().objects[name.text()] = digest(view.text);
  }
  const NamedQuery& definition = views_.at(&view);
  return derived(rows_of(*definition.query, {.schema = name.name.schema}), {alias, name.name.schema},
                 definition.columns);
}

Resolver::Relation Resolver::derived(Rows rows, Range range, const std::vector<std::string>& names) {
  range.fields = std::move(rows.fields);
  return assemble({.kind = derive::Source::Kind::subquery, .arms = std::move(rows.arms), .combined = rows.combined},
                  std::move(range), names);
}

/// Makes the fields the columns of `source`, under `names` if there are any.
Resolver::Relation Resolver::assemble(derive::Source source, Range range, const std::vector<std::string>& names) {
  if (!names.empty() && names.size() != range.fields.size()) throw Unclear("names too few columns, or too many");
  source.id = findings_.next_id();
  for (std::size_t place = 0; place < range.fields.size(); ++place) {
    Field& field = range.fields[place];
    if (!names.empty()) field.name = folded(names[place]);
    field.value = {make({.kind = derive::Expr::Kind::column, .source = source.id, .column = place}), field.value.type};
    range.has_other_names |= field.name.empty() || !is_ascii(field.name);
  }
  Relation relation{derive::make_source(std::move(source)), {std::make_shared<const Range>(std::move(range))}};
  for (const Field& field : relation.ranges.front()->fields) relation.fields.push_back(&field);
  return relation;
}

Resolver::Relation Resolver::join(const FromItem& item, const Scope& before) {
  const bool is_right = item.kind == FromItem::Kind::right_join;
  Scope scope = before;
  spend(scope.relations.size());
  scope.in_right_join |= is_right;
  const Relation left = relation_of(item.sides[0], scope);
  scope.relations.push_back(&left);
  const Relation right = relation_of(item.sides[1], scope);
  const Relation& first = is_right ? right : left;
  const Relation& second = is_right ? left : right;

  Relation joined{.ranges = left.ranges};
  joined.ranges.insert(joined.ranges.end(), right.ranges.begin(), right.ranges.end());
  spend(left.fields.size() + right.fields.size());
  derive::ExprPtr on;
  if (item.natural || !item.columns.empty()) {
    on = merge_columns(item, first, second, joined);
  } else {
    joined.fields = left.fields;
    joined.fields.insert(joined.fields.end(), right.fields.begin(), right.fields.end());
    scope.relations = {&left, &right};
    if (item.value) on = value_of(*item.value, scope).expr;
  }
  using Join = derive::Source::Join;
  joined.source = derive::make_source({.kind = derive::Source::Kind::join,
                                       .join = item.kind == FromItem::Kind::inner_join ? Join::inner : Join::left,
                                       .left = first.source,
                                       .right = second.source,
                                       .on = std::move(on)});
  return joined;
}

/// For USING and NATURAL. It gives `joined` its fields, and returns the condition. A shared column is that of `first`.
derive::ExprPtr Resolver::merge_columns(const FromItem& item, const Relation& first, const Relation& second,
                                        Relation& joined) {
  std::set<std::string> listed;
  for (const std::string& name : item.columns) listed.insert(folded(name));
  if (item.natural && std::ranges::any_of(joined.ranges, &Range::has_other_names))
    throw Unclear("has a NATURAL JOIN of columns whose names are not known");
  std::vector<const Field*> own;
  std::vector<const Field*> rest = second.fields;
  std::vector<Value> conditions;
  for (const Field* field : first.fields) {
    const bool may_share = item.natural || listed.contains(field->name);
    spend(may_share ? rest.size() : 1);
    const auto match = may_share ? std::ranges::find(rest, field->name, &Field::name) : rest.end();
    (match == rest.end() ? own : joined.fields).push_back(field);
    if (match == rest.end()) continue;
    if (!field->visible || !(*match)->visible) throw Unclear("joins by the name of an invisible column");
    const std::vector<Value> pair{use(*field), use(**match)};
    conditions.push_back(equal(pair[0], pair[1], compare(pair)));
    rest.erase(match);
  }
  if (!item.natural && conditions.size() != listed.size()) throw Unclear("has a name in USING that is not found");
  joined.fields.insert(joined.fields.end(), own.begin(), own.end());
  joined.fields.insert(joined.fields.end(), rest.begin(), rest.end());
  return other_of(conditions, derive::Expr::Kind::all).expr;
}

const Resolver::Value& Resolver::use(const Field& field) {
  if (field.generated_in != nullptr) findings_.note_formulas(*field.generated_in);
  return field.value;
}

bool Resolver::is_named(const Range& range, const Path& qualifier) const {
  const Naming& naming = surroundings_.naming;
  const TableName wanted{qualifier.size() > 1 ? qualifier.front() : range.schema, qualifier.back()};
  return naming.normal(wanted) == naming.normal({range.schema, range.alias});
}

/// Those of the scope's own FROM that `path` can mean.
std::vector<Resolver::Value> Resolver::columns_in(const Path& path, const Scope& scope) {
  const std::string name = folded(path.back());
  const Path qualifier(path.begin(), path.end() - 1);
  std::vector<Value> found;
  // The server may take a name beyond ASCII for another, as `é` for `e`.
  bool in_doubt = !is_ascii(name) || is_listed(name, "_rowid my_row_id");
  bool is_searched = false;
  const auto consider = [&](const Field& field) {
    if (field.name == name) found.push_back(use(field));
  };
  for (const Relation* relation : scope.relations) {
    for (const auto& range : relation->ranges) {
      spend(10);
      // The servers differ on what a schema before the alias of a derived table means.
      if (qualifier.size() > 1 && range->schema.empty() && is_named(*range, {qualifier.back()}))
        throw Unclear("has a schema before an alias");
      if (!qualifier.empty() && !is_named(*range, qualifier)) continue;
      spend(range->fields.size());
      is_searched = true;
      in_doubt |= range->has_other_names;
      if (!qualifier.empty()) std::ranges::for_each(range->fields, consider);
    }
    if (!qualifier.empty()) continue;
    for (const Field* field : relation->fields) consider(*field);
  }
  const bool is_output = scope.clause >= Clause::keys && !outputs_named(path, *scope.block).empty();
  if (found.empty() && is_searched && in_doubt && !is_output) throw Unclear("has a name that may be spelled otherwise");
  scope.block->references += found.size();
  return found;
}

std::vector<Resolver::Value> Resolver::outputs_named(const Path& path, const Block& block) {
  std::vector<Value> found;
  if (path.size() > 1) return found;
  spend(block.outputs.size());
  const std::string name = folded(path.back());
  for (const Field& output : block.outputs) {
    if (output.name == name) found.push_back(output.value);
  }
  return found;
}

/// Throws if, where no alias is followed, the server may take `path` for one.
void Resolver::refuse_alias(const Path& path, const Scope& scope, bool is_column) {
  if (path.size() > 1 || scope.clause == Clause::filter) return;
  const std::string name = folded(path.back());
  for (const SelectItem& item : scope.block->query->items) {
    spend(20);
    const bool is_same = item.value.kind == Node::Kind::column && folded(item.value.path.back()) == name;
    // A string is named after what it holds.
    const bool may_have_name = item.alias ? folded(trim(*item.alias)) == name : folded(item.value.text) == name;
    if (may_have_name && (!is_column || (item.alias && !is_same))) throw Unclear("has a name that may be an alias");
  }
}

std::vector<Resolver::Value> Resolver::columns_outside(const Path& path, const Scope& scope) {
  for (const Scope* outer = scope.outside.scope; outer != nullptr; outer = outer->outside.scope) {
    std::vector<Value> found = columns_in(path, *outer);
    refuse_alias(path, *outer, !found.empty());
    if (found.size() > 1) throw Unclear("has an ambiguous name");
    if (!found.empty()) return found;
  }
  return {};
}

/// After the outputs, a name can mean a column or an alias, and in HAVING also a column of an outer query that is not
/// hidden by one of its own. Where it can mean several things, it reads them all.
Resolver::Value Resolver::column(const Path& path, const Scope& scope) {
  std::vector<Value> found = columns_in(path, scope);
  const auto add = [&found](const std::vector<Value>& more) {
    for (const Value& value : more) {
      if (found.empty() || found.front().expr != value.expr) found.push_back(value);
    }
  };
  if (scope.clause >= Clause::keys) add(outputs_named(path, *scope.block));
  if (found.empty()) {
    refuse_alias(path, scope, false);
  } else {
    ++scope.block->references;
  }
  if (found.empty() || scope.clause == Clause::having) add(columns_outside(path, scope));
  if (found.empty()) throw Unclear("has a name that is not found");
  return found.size() == 1 ? found.front() : other_of(found);
}

}  // namespace freshet::mysql::analysis
