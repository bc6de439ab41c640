#include "mysql/schema/object_reader.h"

#include <fmt/core.h>

#include "mysql/client/syntax.h"

namespace freshet::mysql {

using analysis::Object;
using analysis::ObjectName;

const std::shared_ptr<const Object>& ObjectReader::get(const ObjectName& name) {
  if (const auto found = found_.find(name); found != found_.end()) return found->second;
  const auto place = known_.find(name);
  std::shared_ptr<const Object> object = place == known_.end() ? nullptr : place->second;
  // What is only known of a table by way of its definition has to agree with that.
  if (name.kind == ObjectName::Kind::relation && object &&
      get({ObjectName::Kind::definition, name.name})->definition != object->definition) {
    object = std::make_shared<const Object>(read(name, object.get()));
  } else if (!object || is_stale_(name)) {
    Object fresh = read(name, object.get());
    if (!object || fresh != *object) object = std::make_shared<const Object>(std::move(fresh));
  }
  return found_[name] = std::move(object);
}

Object ObjectReader::read(const ObjectName& name, const Object* known) {
  switch (name.kind) {
    case ObjectName::Kind::definition:
      return {.definition = read_definition(connection_, name.name)};
    case ObjectName::Kind::relation:
      return read_relation(name.name, known != nullptr && known->large);
    case ObjectName::Kind::sql_mode:
      return {.sql_mode = connection_.query("select @@global.sql_mode").text(0, 0)};
    default:
      return read_routine(name);
  }
}

Object ObjectReader::read_relation(const TableName& name, bool was_large) {
  Object object{.definition = get({ObjectName::Kind::definition, name})->definition};
  const bool is_system = analysis::is_system_schema(name.schema);
  if (object.definition.state != TableDefinition::State::table && !is_system) {
    object.text = object.definition.view;
    return object;
  }
  if (!is_system) {
    const Result size = connection_.query(
        fmt::format("select table_rows from information_schema.tables where table_schema = {} and table_name = {}",
                    text_literal(name.schema), text_literal(name.table)));
    // It passes over a table that is locked. The estimate wavers, and lookups should not come and go with it.
    const bool is_known = !size.rows.empty() && size.rows.front().front();
    object.large = is_known ? size.number(0, 0) >= derive::kLargeTable / (was_large ? 2 : 1) : was_large;
  }
  derive::Table table = analysis::table_of(object.definition, naming_, object.large);
  table.can_index_expressions = connection_.flavour() == Flavour::mysql;
  object.table = std::make_shared<const derive::Table>(std::move(table));
  return object;
}

Object ObjectReader::read_routine(const ObjectName& name) {
  Object object{.definition = {.name = name.name}};
  try {
    const Result shown = connection_.query(fmt::format(
        "show create {} {}", name.kind == ObjectName::Kind::function ? "function" : "procedure", name.name.sql()));
    object.is_routine = true;
    object.sql_mode = shown.text(0, 1);
    object.text = shown.text(0, 2);
  } catch (const SqlError& error) {
    if (error.timed_out()) throw;
  }
  return object;
}

void prepare_to_read_objects(Connection& connection) {
  // Otherwise MySQL gives the size that a table had up to a day ago.
  connection.query(fmt::format(
      "set sql_mode = '', sql_quote_show_create = 1, lock_wait_timeout = 1, sql_select_limit = 18446744073709551615{}",
      connection.flavour() == Flavour::mysql ? ", information_schema_stats_expiry = 0" : ""));
}

}  // namespace freshet::mysql
