#include "postgres/analysis/objects.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "derive/query.h"
#include "postgres/analysis/objects.sql.h"
#include "postgres/client/syntax.h"
#include "postgres/schema/json.h"

namespace freshet::postgres {
namespace {

using nlohmann::json;

std::optional<std::string> text_if_any(const json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<std::string>());
}

RelationInfo relation_info(const json& item) {
  RelationInfo relation{.id = item.at("id"),
                        .schema = item.at("schema"),
                        .name = item.at("name"),
                        .sql_name = item.at("sql_name"),
                        .visible = item.at("visible"),
                        .kind = item.at("kind").get<std::string>().at(0),
                        .permanent = item.at("permanent"),
                        .large = item.at("large"),
                        .has_children = item.at("has_children"),
                        .bulk = or_empty<std::vector<Oid>>(item.at("bulk")),
                        .secured = item.at("secured"),
                        .filtered = item.at("filtered"),
                        .version = item.at("version"),
                        .policies = or_empty<std::vector<Oid>>(item.at("policies"))};
  for (const json& column : item.at("columns")) {
    relation.columns.push_back({column.at(0), column.at(1), column.at(2), column.at(3),
                                or_empty<std::string>(column.at(4)), column.at(5), column.at(6)});
  }
  for (const json& each : item.at("indexes")) {
    RelationInfo::Index index{each.at("of"), each.at("unique"), or_empty<std::string>(each.at("expressions"))};
    for (const json& term : each.at("terms")) index.terms.push_back(text_if_any(term));
    relation.indexes.push_back(std::move(index));
  }
  return relation;
}

FunctionInfo function_info(const json& item) {
  return {.id = item.at("id"),
          .schema = item.at("schema"),
          .name = item.at("name"),
          .language = item.at("language"),
          .volatility = item.at("volatility").get<std::string>().at(0),
          .strict = item.at("strict"),
          .returns_set = item.at("returns_set"),
          .definer = item.at("definer"),
          .version = item.at("version"),
          .search_path = text_if_any(item.at("search_path")),
          .types = item.at("types"),
          .names = item.at("names"),
          .defaults = or_empty<std::string>(item.at("defaults")),
          .parsed_body = item.at("parsed_body"),
          .body = unhex(or_empty<std::string>(item.at("body"))),
          .parts = or_empty<std::vector<Oid>>(item.at("parts"))};
}

Objects objects_in(const json& all) {
  using enum ObjectKey::Kind;
  Objects objects{.session = all.at("session").dump() + all.at("path").dump() + all.at("folding").dump(),
                  .role = all.at("role"),
                  .path = all.at("path"),
                  .folding_collations = or_empty<std::set<Oid>>(all.at("folding"))};
  for (const json& item : all.at("names")) {
    const auto kind = static_cast<ObjectKey::Kind>(item.at(1).get<std::string>().at(0));
    if (kind == relation || kind == function) objects.named[item.at(0)].push_back({kind, item.at(2)});
    objects.stamps[{name, 0, item.at(0)}] += item.dump();
  }
  for (const json& item : all.at("relations")) {
    objects.relations[item.at("id")] = relation_info(item);
    objects.stamps[{relation, item.at("id")}] = digest(item.dump());
  }
  for (const json& item : all.at("functions")) {
    objects.functions[item.at("id")] = function_info(item);
    objects.stamps[{function, item.at("id")}] = digest(item.dump());
  }
  for (const json& item : all.at("operators")) {
    objects.operators[item.at("id")] = {item.at("name"), item.at("left"), item.at("right"), item.at("equality")};
    objects.stamps[{operation, item.at("id")}] = digest(item.dump());
  }
  return objects;
}

}  // namespace

std::string fetch_objects(Connection& connection, const ObjectKeys& keys) {
  using enum ObjectKey::Kind;
  std::vector<std::optional<std::string_view>> names;
  std::map<ObjectKey::Kind, std::vector<Oid>> ids;
  for (const ObjectKey& key : keys) {
    if (key.kind == name) names.emplace_back(key.name);
    ids[key.kind].push_back(key.id);
  }
  const auto list = [&ids](ObjectKey::Kind kind) { return fmt::format("{{{}}}", fmt::join(ids[kind], ",")); };
  return connection
      .query(std::string(embedded::objects_sql),
             {array_value(names), list(relation), list(function), list(operation), std::to_string(derive::kLargeTable)})
      .text(0, 0);
}

Objects parse_objects(const std::string& text) {
  try {
    return objects_in(json::parse(text));
  } catch (const json::exception& error) {
    throw FormatError(fmt::format("PostgreSQL's catalog cannot be read: {}", error.what()));
  }
}

}  // namespace freshet::postgres
