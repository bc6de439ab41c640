#include "postgres/schema/tables.h"

#include <map>

#include "postgres/schema/table_links.sql.h"
#include "postgres/schema/tables.sql.h"

namespace freshet::postgres {
namespace {

void add_links(Connection& connection, std::vector<TableOutline>& tables) {
  std::map<std::string, TableOutline*> by_name;
  for (TableOutline& table : tables) by_name[table.sql_name] = &table;
  const Result found = connection.query(std::string(embedded::table_links_sql));
  for (std::size_t row = 0; row < found.rows(); ++row) {
    const auto table = by_name.find(found.text(row, 0));
    if (table == by_name.end()) continue;
    if (found.value(row, 2)) {
      table->second->links.push_back({found.text(row, 1), found.text(row, 2), found.text(row, 3)});
    } else {
      table->second->unique.push_back(found.text(row, 1));
    }
  }
}

}  // namespace

std::vector<TableOutline> list_tables(Connection& connection) {
  const Result found = connection.query(std::string(embedded::tables_sql));
  std::vector<TableOutline> tables;
  for (std::size_t row = 0; row < found.rows(); ++row) {
    if (tables.empty() || tables.back().reference != found.text(row, 1)) {
      tables.push_back({.name = found.text(row, 0),
                        .reference = found.text(row, 1),
                        .sql_name = found.text(row, 3),
                        .schema = found.text(row, 5),
                        .bare_name = found.text(row, 6),
                        .in_default_schema = found.flag(row, 7)});
    }
    if (!found.value(row, 2)) continue;
    tables.back().key.push_back(found.text(row, 2));
    tables.back().sql_key.push_back(found.text(row, 4));
  }
  add_links(connection, tables);
  return tables;
}

}  // namespace freshet::postgres
