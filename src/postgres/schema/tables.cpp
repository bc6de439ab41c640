#include "postgres/schema/tables.h"

#include "postgres/schema/tables.sql.h"

namespace freshet::postgres {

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
  return tables;
}

}  // namespace freshet::postgres
