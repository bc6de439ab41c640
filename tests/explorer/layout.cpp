#include "explorer/layout.h"

#include <algorithm>
#include <array>

#include "model/key_pattern.h"

namespace freshet::explorer {
namespace {

using model::Change;

const std::array<std::shared_ptr<const model::Relation>, 4>& relations() {
  static const std::array<std::shared_ptr<const model::Relation>, 4> all{
      std::make_shared<model::Relation>(model::Relation{1, "item", {"id"}}),
      std::make_shared<model::Relation>(model::Relation{2, "film_actor", {"id"}}),
      std::make_shared<model::Relation>(model::Relation{3, "actor", {"actor"}}),
      std::make_shared<model::Relation>(model::Relation{4, "part", {"id", "name", "box"}})};
  return all;
}

void describe_table(const std::string& name, db::Schema& schema) {
  const model::Relation& relation = **std::ranges::find(relations(), name, &model::Relation::name);
  model::Table table{.members = {{relation.id, ""}}};
  table.columns.reserve(relation.columns.size());
  for (const std::string& column : relation.columns) table.columns.push_back({column, std::string(model::kAnything)});
  schema.tables[name] = std::move(table);
  schema.logged.insert(relation.id);
}

Layout make_layout(RuleSet chosen) {
  db::Schema schema{.announced = true};
  Layout layout;
  if (chosen == RuleSet::exact || chosen == RuleSet::all) {
    layout.rules = {
        {.name = "item", .key = rules::KeyTemplate("item:{id}"), .on = {{.table = "item"}}},
        {.name = "film",
         .key = rules::KeyTemplate("film:{id}"),
         .on = {{.table = "film_actor"},
                {.table = "actor", .via = db::SqlTemplate("select id from film_actor where actor = :actor")}}}};
    schema.lookups[{.rule = 1, .dependency = 1}] = {.columns = {{"id", std::string(model::kAnything)}}};
    layout.keys = {"item:1", "item:2", "film:1"};
  }
  if (chosen == RuleSet::none) layout.keys = {"item:1", "item:2", "film:1"};
  if (chosen == RuleSet::grouped || chosen == RuleSet::all) {
    layout.rules.push_back({.name = "page", .key = rules::KeyTemplate("page:{id}:{*}"), .on = {{.table = "item"}}});
    layout.keys.insert(layout.keys.end(), {"page:1:a", "page:1:b", "page:2:a"});
  }
  if (chosen == RuleSet::cascaded || chosen == RuleSet::all) {
    schema.lineages[{.rule = layout.rules.size()}] = {.columns = {"box"}, .one_row = true};
    layout.rules.push_back(
        {.name = "part", .key = rules::KeyTemplate("part:{id}"), .on = {{.table = "part", .columns = {"name"}}}});
    layout.keys.insert(layout.keys.end(), {"part:1", "part:2", "part:3"});
  }
  for (const rules::Rule& rule : layout.rules) {
    for (const db::Dependency& entry : rule.on) describe_table(entry.table, schema);
  }
  layout.schema = std::make_shared<const db::Schema>(std::move(schema));
  return layout;
}

}  // namespace

const Layout& Layout::of(RuleSet chosen) {
  static const std::array layouts{make_layout(RuleSet::exact), make_layout(RuleSet::grouped),
                                  make_layout(RuleSet::cascaded), make_layout(RuleSet::all),
                                  make_layout(RuleSet::none)};
  return layouts.at(static_cast<std::size_t>(chosen));
}

std::shared_ptr<const db::Schema> schema_of_shapes(std::span<const db::ShapeQuery> shapes) {
  using From = db::Binding::From;
  const auto entry = [](const std::string& table, From from) {
    return db::Dependency{.table = table, .derived = true, .bindings = {{from, "id"}}};
  };
  db::Schema schema{.announced = true};
  for (std::size_t rule = 0; rule < shapes.size(); ++rule) {
    db::Derivation& derivation = schema.derivations[rule] = {
        .on = {entry("item", From::row)},
        .placeholders = {{.bound = true, .used = true, .folding = model::Folding::numeral}}};
    if (shapes[rule].sql.text().find("film") != std::string::npos) {
      derivation.on = {entry("film_actor", From::row), entry("actor", From::via)};
      derivation.on[1].via = db::SqlTemplate("select id from film_actor where actor = :actor");
      schema.lookups[{.rule = rule, .dependency = 1}] = {.columns = {{"id", std::string(model::kAnything)}}};
    }
    for (const db::Dependency& each : derivation.on) describe_table(each.table, schema);
  }
  return std::make_shared<const db::Schema>(std::move(schema));
}

Change change_of(Write write) {
  const model::Row row{{.kind = model::Cell::Kind::value, .size = 1}};
  if (write == Write::update_item) return {Change::Kind::update, relations()[0], row, row, "1"};
  if (write == Write::insert_item) return {Change::Kind::insert, relations()[0], {}, row, "2"};
  if (write == Write::truncate_items) return {Change::Kind::truncate, relations()[0]};
  if (write == Write::remove_actor) return {Change::Kind::remove, relations()[1], row, {}, "1"};
  return {Change::Kind::update, relations()[2], row, row, "1"};
}

const std::shared_ptr<const model::Relation>& part_relation() {
  return relations()[3];
}

}  // namespace freshet::explorer
