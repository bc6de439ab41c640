#include "mysql/schema/tables.h"

#include <map>

#include "base/text.h"
#include "mysql/client/syntax.h"
#include "mysql/schema/definition.h"

namespace freshet::mysql {
namespace {

void add_links(Connection& connection, std::vector<db::TableOutline>& tables) {
  std::map<std::string, db::TableOutline*> by_name;
  for (db::TableOutline& table : tables) by_name[table.name] = &table;
  const Result unique = connection.query(
      "select distinct table_name, min(column_name) from information_schema.statistics"
      " where table_schema = database() and non_unique = 0 group by table_name, index_name"
      " having count(*) = 1 and min(column_name) is not null order by 1, 2");
  for (std::size_t row = 0; row < unique.rows.size(); ++row) {
    if (const auto table = by_name.find(unique.text(row, 0)); table != by_name.end())
      table->second->unique.push_back(unique.text(row, 1));
  }
  const Result links = connection.query(
      "select table_name, min(column_name), min(referenced_table_name), min(referenced_column_name)"
      " from information_schema.key_column_usage where table_schema = database()"
      " and referenced_table_schema = database() group by table_name, constraint_name having count(*) = 1"
      " order by 1, 2");
  for (std::size_t row = 0; row < links.rows.size(); ++row) {
    if (const auto table = by_name.find(links.text(row, 0)); table != by_name.end())
      table->second->links.push_back({links.text(row, 1), identifier(links.text(row, 2)), links.text(row, 3)});
  }
}

}  // namespace

std::vector<std::string> table_names(Connection& connection) {
  const Result found = connection.query(
      "select table_name from information_schema.tables where table_schema = database()"
      " and table_type in ('BASE TABLE', 'SYSTEM VERSIONED') and table_comment not like 'freshet format %' order by 1");
  std::vector<std::string> names;
  names.reserve(found.rows.size());
  for (std::size_t row = 0; row < found.rows.size(); ++row) names.push_back(found.text(row, 0));
  return names;
}

std::vector<db::TableOutline> list_tables(Connection& connection) {
  std::vector<db::TableOutline> tables;
  for (const std::string& name : table_names(connection)) {
    const bool plain = name.find_first_of(".`") == std::string::npos && trim(name) == name;
    db::TableOutline& table = tables.emplace_back(db::TableOutline{
        name, plain ? name : identifier(name), identifier(name), {}, {}, connection.database(), name, true});
    for (const ColumnDefinition& column : read_definition(connection, {connection.database(), name}).columns) {
      if (!column.in_key) continue;
      table.key.push_back(column.name);
      table.sql_key.push_back(identifier(column.name));
    }
  }
  add_links(connection, tables);
  return tables;
}

}  // namespace freshet::mysql
