#include "mysql/schema/tables.h"

#include "base/text.h"
#include "mysql/client/syntax.h"
#include "mysql/schema/definition.h"

namespace freshet::mysql {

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
  return tables;
}

}  // namespace freshet::mysql
