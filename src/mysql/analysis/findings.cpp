#include "mysql/analysis/findings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "derive/derive.h"
#include "mysql/analysis/built_ins.h"
#include "mysql/analysis/scan.h"

namespace freshet::mysql::analysis {
namespace {

using State = TableDefinition::State;

// Each costs a round trip, and is then watched.
constexpr std::size_t kMostObjects = 2000;

ObjectName routine_name(ObjectName::Kind kind, const ObjectName& as_relation) {
  return {kind, {as_relation.name.schema, folded(as_relation.name.table)}};
}

}  // namespace

const Object& Findings::find(const ObjectName& name) {
  if (asked_.size() == kMostObjects && !asked_.contains(name))
    throw Unclear(fmt::format("names over {} tables and functions", kMostObjects));
  asked_.insert(name);
  return surroundings_.objects.find(name);
}

ObjectName Findings::relation_name(const Path& path, std::string_view schema) const {
  return {ObjectName::Kind::relation,
          surroundings_.naming.normal({path.size() > 1 ? path.front() : std::string(schema), path.back()})};
}

Findings::Callee Findings::note_call(const Path& path, std::string_view word, bool has_arguments,
                                     const Origin& origin) {
  const BuiltIn kind = built_in(word, has_arguments);
  const ObjectName name = routine_name(ObjectName::Kind::function, relation_name(path, origin.schema));
  const bool is_declared = note_declared(name.name.schema, path.back());
  if (kind == BuiltIn::clock) note_clock(std::string(word) + "()");
  if (kind == BuiltIn::state && !is_declared) refuse_call(origin, word, "reads the state of the session or the server");

  // What is built into one server may be a stored function on another. On MariaDB, a third part names a package.
  const Object* routine = path.size() > 2 ? nullptr : &find(name);
  if (routine != nullptr && routine->is_routine) {
    note_routine(name, *routine, {name.name.schema, path.back(), is_declared || origin.declared});
    const bool may_aggregate = routine->text.empty() || routine->text.find(" AGGREGATE ") != std::string::npos;
    return may_aggregate && surroundings_.syntax.flavour == Flavour::mariadb ? Callee::may_aggregate : Callee::stored;
  }
  if (kind != BuiltIn::unknown) return Callee::built_in;
  if (!is_declared)
    refuse_call(origin, path.back(), "is no built-in that Freshet knows, nor one that the account sees");
  return Callee::may_aggregate;
}

void Findings::note_procedure(const Path& path, const Origin& origin) {
  const ObjectName name = routine_name(ObjectName::Kind::procedure, relation_name(path, origin.schema));
  const bool is_declared = note_declared(name.name.schema, path.back());
  note_routine(name, find(name), {name.name.schema, path.back(), is_declared || origin.declared});
}

void Findings::note_routine(const ObjectName& name, const Object& routine, const Origin& origin) {
  if (!noted_.emplace(name, origin.declared).second) return;
  analysis_.objects[name.text()] = digest(routine.sql_mode + "\n" + routine.text);
  if (!routine.text.empty()) {
    pending_.push_back({name, &routine, origin});
    return;
  }
  const bool on_mysql = surroundings_.syntax.flavour == Flavour::mysql;
  refuse_call(
      origin, origin.routine,
      fmt::format("the account cannot look into without {}", on_mysql ? "SHOW_ROUTINE" : "SELECT on mysql.proc"));
}

/// Returns whether it is in `functions`.
bool Findings::note_declared(std::string_view schema, std::string_view name) {
  const std::vector<std::string>* tables = derive::declared_tables(surroundings_.functions, schema, name);
  if (tables == nullptr || !declarations_.insert(tables).second) return tables != nullptr;
  for (const std::string& table : *tables) {
    const TableName found = surroundings_.naming.of_rule(table);
    note_relation({found.schema, found.table}, {});
    if (find({.name = found}).definition.state != State::absent) continue;
    refuse({}, fmt::format("has {} in `functions`, and there is no such table", quoted(table)), "Correct the name.");
  }
  return true;
}

void Findings::note_relation(const Path& path, const Origin& origin) {
  const ObjectName name = relation_name(path, origin.schema);
  if (!noted_.emplace(name, origin.declared).second) return;
  const Object& found = find(name);
  if (found.table) {
    count_whole(found);
  } else if (found.definition.state == State::denied && origin.routine.empty()) {
    count_whole(std::make_shared<const derive::Table>(derive::Table{
        .name = surroundings_.naming.in_rule(name.name),
        .sql_name = name.name.sql(),
        .schema = name.name.schema,
        .bare_name = name.name.table,
        .unlogged = fmt::format("it reads {}, whose definition the account may not see", quoted(name.name.text())),
        .remedy = "Grant the account SELECT on all of " + name.name.sql()}));
  } else if (found.definition.state == State::denied) {
    refuse(origin, fmt::format("reads {}, whose definition the account may not see", quoted(name.name.text())),
           fmt::format("Grant the account SELECT on all of {}.", name.name.sql()));
  } else if (found.definition.state == State::view) {
    analysis_.objects[name.text()] = digest(found.text);
    if (!found.text.empty())
      return pending_.push_back({name, &found, {name.name.schema, origin.routine, origin.declared}});
    refuse(origin, fmt::format("reads the view {}, whose definition the account may not see", quoted(name.name.text())),
           fmt::format("Grant the account SELECT and SHOW VIEW on {}.", name.name.sql()));
  }
}

void Findings::count_whole(const Object& table) {
  if (!whole_.insert(&table).second) return;
  note_formulas(table);
  count_whole(table.table);
}

void Findings::count_whole(const std::shared_ptr<const derive::Table>& table) {
  const derive::SourceId id = next_id();
  analysis_.selects.push_back(derive::make_select(
      {.from = {derive::make_source({.kind = derive::Source::Kind::table, .id = id, .table = table})},
       .outputs = {
           derive::make_expr({.kind = derive::Expr::Kind::column, .source = id, .column = derive::kWholeRow})}}));
}

void Findings::note_formulas(const Object& table) {
  if (surroundings_.syntax.flavour == Flavour::mariadb && with_formulas_.insert(&table).second)
    pending_.push_back({{ObjectName::Kind::definition}, &table, {table.definition.name.schema}});
}

void Findings::note_variable(const std::string& name, const Origin& origin) {
  if (note_declared({}, name)) return;
  if (!name.starts_with("@@")) {
    refuse(
        origin, fmt::format("uses the variable {}, which lasts as long as the session", one_line(name)),
        fmt::format("If the query sets it before it reads it, say so with functions = {{ {} = [] }}.", quoted(name)));
  } else {
    refuse(origin, fmt::format("reads the setting {}, which can change at any time", one_line(name)),
           fmt::format("If it never does, say so with functions = {{ {} = [] }}.", quoted(name)));
  }
}

void Findings::note_clock(std::string_view what) {
  if (analysis_.clock.empty()) analysis_.clock = what;
}

void Findings::refuse(const Origin& origin, std::string_view what, std::string_view fix) {
  if (!origin.routine.empty()) return refuse_call(origin, origin.routine, what);
  if (analysis_.unbounded.empty()) analysis_.unbounded = fmt::format("it {}. {}", what, fix);
}

void Findings::refuse_call(const Origin& origin, std::string_view name, std::string_view why) {
  if (!origin.declared && analysis_.unbounded.empty()) analysis_.unbounded = derive::undeclared_function(name, why);
}

void Findings::look_into(const Pending& pending) {
  const Syntax syntax = surroundings_.syntax.under(pending.object->sql_mode);
  if (pending.name.kind != ObjectName::Kind::definition)
    return scan_definition(tokenize(pending.object->text, syntax), syntax, pending.origin, *this);
  for (const ColumnDefinition& column : pending.object->definition.columns) {
    if (!column.formula.empty()) scan(tokenize(column.formula, syntax), syntax, pending.origin, *this);
  }
}

derive::Analysis Findings::finish(derive::SelectPtr statement) && {
  for (; !pending_.empty(); pending_.pop_front()) {
    try {
      look_into(pending_.front());
    } catch (const Unclear& unclear) {
      refuse(pending_.front().origin, unclear.what(),
             fmt::format("Write {} more plainly.", quoted(pending_.front().object->definition.name.text())));
    }
  }
  for (const Object* table : whole_) {
    if (names_partitions_)
      analysis_.objects["partitions of " + table->definition.name.text()] = table->definition.partitions;
  }
  analysis_.selects.insert(analysis_.selects.begin(), std::move(statement));
  return std::move(analysis_);
}

}  // namespace freshet::mysql::analysis
