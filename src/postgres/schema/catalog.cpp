#include "postgres/schema/catalog.h"

#include <fmt/format.h>

#include <boost/algorithm/hex.hpp>
#include <nlohmann/json.hpp>

#include "postgres/schema/catalog.sql.h"
#include "postgres/schema/json.h"

namespace freshet::postgres {
namespace {

using nlohmann::json;

/// The parts of a dotted name by SQL's rules: quotes are removed, and the rest is folded to lower case.
std::vector<std::string> sql_name_parts(std::string_view name) {
  std::vector<std::string> parts(1);
  bool in_quotes = false;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const char byte = name[at];
    if (byte == '"' && in_quotes && name.substr(at + 1).starts_with('"')) {
      parts.back() += name[++at];
    } else if (byte == '"') {
      in_quotes = !in_quotes;
    } else if (byte == '.' && !in_quotes) {
      parts.emplace_back();
    } else {
      parts.back() += !in_quotes && byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
    }
  }
  return parts;
}

void add_readings(json& readings, const std::string& table) {
  for (const std::vector<std::string>& name : readings_of(table)) {
    readings.push_back({{"label", table},
                        {"rank", readings.size()},
                        {"nsp", name.size() == 2 ? json(name.front()) : json()},
                        {"rel", name.back()}});
  }
}

CatalogColumn parse_column(const json& column) {
  using enum CatalogColumn::Generated;
  const auto generated = column.at(2).get<std::string>();
  return {column.at(0), column.at(1), generated.empty() ? no : generated == "s" ? stored : on_read, column.at(3)};
}

std::vector<std::string> parse_labels(const json& in_hex) {
  auto labels = or_empty<std::vector<std::string>>(in_hex);
  for (std::string& label : labels) label = boost::algorithm::unhex(label);
  return labels;
}

CatalogRelation parse_relation(const json& item) {
  CatalogRelation relation{.id = item.at("id"),
                           .name = item.at("name"),
                           .kind = item.at("kind").get<std::string>().at(0),
                           .permanent = item.at("permanent"),
                           .owned = item.at("owned"),
                           .owner = item.at("owner"),
                           .identity = item.at("identity").get<std::string>().at(0),
                           .version = item.at("version"),
                           .frame = item.at("frame")};
  if (item.at("partition") && !item.at("parents").empty()) relation.partition_of = item.at("parents").at(0);
  for (const json& column : item.at("columns")) relation.columns.push_back(parse_column(column));
  for (const json& key : item.at("keys")) {
    const CatalogKey parsed{key.at("name"), key.at("columns")};
    if (key.at("primary")) relation.primary_key = parsed;
    if (key.at("chosen")) relation.chosen_key = parsed;
  }
  if (const json& entry = item.at("entry"); !entry.is_null()) {
    relation.entry = entry.at("version");
    relation.filtered = entry.at("filtered");
  }
  for (const json& other : item.at("others"))
    relation.others.push_back({other.at("column_list"), other.at("generated")});
  return relation;
}

Catalog parse_whole(const json& all) {
  Catalog catalog{.roots = or_empty<std::map<std::string, Oid>>(all.at("roots")),
                  .trigger = or_empty<std::string>(all.at("trigger"))};
  for (const json& item : all.at("relations")) catalog.relations[item.at("id")] = parse_relation(item);
  for (const json& item : all.at("relations")) {
    for (const json& parent : item.at("parents")) {
      const auto found = catalog.relations.find(parent);
      if (found != catalog.relations.end()) found->second.children.push_back(item.at("id"));
    }
  }
  std::erase_if(catalog.roots, [&](const auto& root) { return !catalog.relations.contains(root.second); });
  for (const json& item : all.at("types")) {
    catalog.types[item.at("id")] = {.name = item.at("name"),
                                    .base = item.at("base"),
                                    .array = item.at("array"),
                                    .labels = parse_labels(item.at("labels")),
                                    .fields = or_empty<std::string>(item.at("fields")),
                                    .parts = or_empty<std::vector<Oid>>(item.at("parts"))};
  }
  if (const json& item = all.at("publication"); !item.is_null()) {
    catalog.publication = {.version = item.at("version"),
                           .complete = item.at("complete"),
                           .generated = item.at("generated"),
                           .owned = item.at("owned"),
                           .comment = or_empty<std::string>(item.at("comment")),
                           .blanket = or_empty<std::set<Oid>>(item.at("blanket"))};
  }
  return catalog;
}

}  // namespace

std::vector<const CatalogRelation*> Catalog::family(Oid root) const {
  std::vector<const CatalogRelation*> found{&relations.at(root)};
  std::set<Oid> seen{root};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const Oid child : found[next]->children) {
      if (seen.insert(child).second) found.push_back(&relations.at(child));
    }
  }
  return found;
}

bool Catalog::published(const CatalogRelation& relation) const {
  if (!publication) return false;
  if (!relation.entry.empty() || publication->blanket.contains(relation.id)) return true;
  const auto parent = relations.find(relation.partition_of);
  return parent != relations.end() && published(parent->second);
}

Oid Catalog::base_type(Oid type) const {
  const auto found = types.find(type);
  return found == types.end() || found->second.base == 0 ? type : base_type(found->second.base);
}

std::vector<std::vector<std::string>> readings_of(const std::string& table) {
  std::vector<std::vector<std::string>> readings;
  if (const std::size_t dot = table.find('.'); dot != std::string::npos)
    readings.push_back({table.substr(0, dot), table.substr(dot + 1)});
  readings.push_back({table});
  if (std::vector<std::string> parts = sql_name_parts(table); parts.size() <= 2) readings.push_back(std::move(parts));
  return readings;
}

std::string fetch_catalog(Connection& connection, const std::set<std::string>& tables, const std::string& publication,
                          const std::set<Oid>& further_types) {
  json readings = json::array();
  for (const std::string& table : tables) add_readings(readings, table);
  return connection
      .query(std::string(embedded::catalog_sql),
             {readings.dump(), publication, fmt::format("{{{}}}", fmt::join(further_types, ","))})
      .text(0, 0);
}

Catalog parse_catalog(const std::string& text, int server_version) {
  try {
    Catalog catalog = parse_whole(json::parse(text));
    catalog.server_version = server_version;
    return catalog;
  } catch (const json::exception& error) {
    throw FormatError(fmt::format("PostgreSQL's catalog cannot be read: {}", error.what()));
  }
}

}  // namespace freshet::postgres
