#include "postgres/analysis/dictionary.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "postgres/schema/types.h"

namespace freshet::postgres {
namespace {

using KeyKind = ObjectKey::Kind;

/// The kind of object whose OID a field has.
std::optional<KeyKind> kind_in_field(std::string_view field) {
  static const std::map<std::string_view, KeyKind> kinds{
      {"relid", KeyKind::relation},      {"funcid", KeyKind::function},   {"opfuncid", KeyKind::function},
      {"aggfnoid", KeyKind::function},   {"winfnoid", KeyKind::function}, {"opno", KeyKind::operation},
      {"vartype", KeyKind::type},        {"consttype", KeyKind::type},    {"paramtype", KeyKind::type},
      {"funcresulttype", KeyKind::type}, {"opresulttype", KeyKind::type}, {"resulttype", KeyKind::type},
      {"coalescetype", KeyKind::type},   {"row_typeid", KeyKind::type},   {"array_typeid", KeyKind::type},
      {"aggtype", KeyKind::type}};
  const auto found = kinds.find(field);
  return found == kinds.end() ? std::nullopt : std::optional(found->second);
}

bool never_changes(const ObjectKey& key) {
  return key.kind != KeyKind::name && key.kind != KeyKind::relation && is_built_in(key.id);
}

template <class Info>
const Info& info_in(const std::map<Oid, Info>& infos, Oid id) {
  const auto found = infos.find(id);
  if (found == infos.end()) throw FormatError(fmt::format("the catalog has no object {}", id));
  return found->second;
}

}  // namespace

bool holds_a_type(std::string_view field) {
  return kind_in_field(field) == KeyKind::type;
}

bool Dictionary::load(const ObjectKeys& keys) {
  std::string objects_text = fetch_objects(connection_, keys);
  std::optional<Objects> objects;
  if (objects_text != objects_text_) objects = parse_objects(objects_text);
  std::set<Oid> types;
  for (const ObjectKey& key : keys) {
    if (key.kind == KeyKind::type) types.insert(key.id);
  }
  for (const auto& [id, relation] : (objects ? *objects : objects_).relations) {
    for (const RelationInfo::Column& column : relation.columns) types.insert(column.type);
  }
  std::erase_if(types, is_built_in);
  std::string types_text = types.empty() ? "" : fetch_catalog(connection_, {}, "", types);
  loaded_ = keys;
  loaded_types_ = std::move(types);
  if (!objects && types_text == types_text_) return false;
  types_ = types_text.empty() ? Catalog() : parse_catalog(types_text, connection_.server_version());
  if (objects) objects_ = std::move(*objects);
  objects_text_ = std::move(objects_text);
  types_text_ = std::move(types_text);
  tables_.clear();
  return true;
}

std::function<bool(Connection&)> Dictionary::change_detector() const {
  return [keys = loaded_, types = loaded_types_, known = objects_text_ + types_text_](Connection& connection) {
    return fetch_objects(connection, keys) + (types.empty() ? "" : fetch_catalog(connection, {}, "", types)) != known;
  };
}

bool Dictionary::has(const ObjectKey& key) const {
  if (loaded_.contains(key)) return true;
  return key.kind == KeyKind::type ? types_.types.contains(key.id) : objects_.stamps.contains(key);
}

std::string Dictionary::stamp_of(const ObjectKey& key) const {
  if (key.kind == KeyKind::type) {
    const auto type = types_.types.find(key.id);
    return type == types_.types.end() ? "" : type->second.name + type_version(types_, key.id);
  }
  const auto own = objects_.stamps.find(key);
  if (own == objects_.stamps.end()) return {};
  std::string stamp = own->second;
  if (const auto named = objects_.named.find(key.name); named != objects_.named.end()) {
    for (const ObjectKey& object : named->second) stamp += stamp_of(object);
  }
  if (key.kind == KeyKind::relation) {
    for (const RelationInfo::Column& column : objects_.relations.at(key.id).columns)
      stamp += is_built_in(column.type) ? "" : stamp_of({KeyKind::type, column.type});
  }
  return stamp;
}

std::optional<std::string> Dictionary::stamp(const ObjectKeys& keys) const {
  std::string text = objects_.session;
  for (const ObjectKey& key : keys) {
    if (!has(key)) return std::nullopt;
    text += stamp_of(key) + '\n';
  }
  return digest(text);
}

void Dictionary::fetch_built_ins(const ObjectKeys& keys) {
  ObjectKeys missing;
  std::set<Oid> types;
  for (const ObjectKey& key : keys) {
    if (!never_changes(key)) continue;
    if (key.kind == KeyKind::type && !built_in_types_.types.contains(key.id)) types.insert(key.id);
    if (key.kind != KeyKind::type && !built_ins_.stamps.contains(key)) missing.insert(key);
  }
  if (!types.empty()) built_in_types_.types.merge(parse_catalog(fetch_catalog(connection_, {}, "", types), 0).types);
  if (missing.empty()) return;
  Objects found = parse_objects(fetch_objects(connection_, missing));
  built_ins_.functions.merge(found.functions);
  built_ins_.operators.merge(found.operators);
  built_ins_.stamps.merge(found.stamps);
}

void Dictionary::use(const ObjectKeys& keys) {
  bool complete = true;
  for (const ObjectKey& key : keys) {
    if (never_changes(key)) continue;
    used_.insert(key);
    complete = complete && has(key);
  }
  if (!complete) throw Undescribed();
  fetch_built_ins(keys);
}

void Dictionary::use_all_in(const Node& tree) {
  ObjectKeys keys;
  tree.each_node([&keys](const Node& node) {
    for (const Node& item : node.items) {
      if (const auto kind = kind_in_field(item.field); kind && item.oid() != 0) keys.insert({*kind, item.oid()});
    }
  });
  use(keys);
}

const RelationInfo& Dictionary::relation(Oid id) {
  use({{KeyKind::relation, id}});
  return info_in(objects_.relations, id);
}

const FunctionInfo& Dictionary::function(Oid id) {
  use({{KeyKind::function, id}});
  return info_in(is_built_in(id) ? built_ins_.functions : objects_.functions, id);
}

const OperatorInfo& Dictionary::operation(Oid id) {
  use({{KeyKind::operation, id}});
  return info_in(is_built_in(id) ? built_ins_.operators : objects_.operators, id);
}

const Catalog& Dictionary::types(Oid type) {
  use({{KeyKind::type, type}});
  const Catalog& catalog = is_built_in(type) ? built_in_types_ : types_;
  info_in(catalog.types, type);
  return catalog;
}

}  // namespace freshet::postgres
