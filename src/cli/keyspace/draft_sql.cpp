#include "cli/keyspace/draft_sql.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace freshet::cli {
namespace {

/// Only the database knows which names need no quotes, and it has said so for those of the key.
std::string sql_column(const db::TableOutline& table, const std::string& column, db::Dialect dialect) {
  const auto found = std::ranges::find(table.key, column);
  return found == table.key.end() ? db::sql_identifier(column, dialect)
                                  : table.sql_key[static_cast<std::size_t>(found - table.key.begin())];
}

/// After a table's name, even a reserved word needs no quotes.
std::string column_of(std::string_view alias, const db::TableOutline& table, const std::string& column,
                      db::Dialect dialect) {
  const bool is_plain = !column.empty() && column.front() > '9' &&
                        column.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
  if (alias.empty()) return sql_column(table, column, dialect);
  return fmt::format("{}.{}", alias, is_plain ? column : sql_column(table, column, dialect));
}

std::string conditions_on(const db::TableOutline& table, std::string_view alias, const std::vector<std::string>& where,
                          const std::vector<std::string>& parameters, db::Dialect dialect) {
  std::vector<std::string> conditions;
  conditions.reserve(where.size());
  for (const std::string& column : where) {
    conditions.push_back(fmt::format("{} = {}", column_of(alias, table, column, dialect),
                                     db::sql_parameter(parameters[conditions.size()])));
  }
  return conditions.empty() ? "" : " where " + join(conditions, " and ");
}

struct Aliased {
  const db::TableOutline& table;
  std::string_view alias;
};

/// A condition for each foreign key of `child` to `parent`.
std::vector<std::string> join_conditions(Aliased child, Aliased parent, db::Dialect dialect) {
  std::vector<std::string> conditions;
  for (const db::TableOutline::Link& link : child.table.links) {
    if (link.table != parent.table.sql_name) continue;
    conditions.push_back(fmt::format("{} = {}", column_of(child.alias, child.table, link.column, dialect),
                                     column_of(parent.alias, parent.table, link.target, dialect)));
  }
  return conditions;
}

}  // namespace

std::string select_row(const db::TableOutline& table, const std::vector<std::string>& shown,
                       const std::vector<std::string>& where, const std::vector<std::string>& parameters,
                       db::Dialect dialect) {
  std::vector<std::string> columns;
  columns.reserve(shown.size());
  for (const std::string& column : shown) columns.push_back(sql_column(table, column, dialect));
  return fmt::format("select {} from {}{}", columns.empty() ? "*" : join(columns, ", "), table.sql_name,
                     conditions_on(table, "", where, parameters, dialect));
}

std::optional<std::string> select_linked(const db::TableOutline& listed, const db::TableOutline& table,
                                         const std::vector<std::string>& where,
                                         const std::vector<std::string>& parameters,
                                         const std::vector<db::TableOutline>& tables, db::Dialect dialect) {
  const Aliased own{table, "a"};
  const Aliased other{listed, "b"};
  std::vector<std::string> ways;
  for (const auto& conditions : {join_conditions(other, own, dialect), join_conditions(own, other, dialect)}) {
    for (const std::string& condition : conditions)
      ways.push_back(fmt::format("join {} b on {}", listed.sql_name, condition));
  }
  const bool is_direct = !ways.empty();
  for (const db::TableOutline& between : tables) {
    if (is_direct) break;
    for (const std::string& first : join_conditions({between, "j"}, own, dialect)) {
      for (const std::string& second : join_conditions({between, "j"}, other, dialect))
        ways.push_back(
            fmt::format("join {} j on {} join {} b on {}", between.sql_name, first, listed.sql_name, second));
    }
  }
  if (ways.size() != 1) return std::nullopt;
  return fmt::format("select b.* from {} a {}{}", table.sql_name, ways.front(),
                     conditions_on(table, "a", where, parameters, dialect));
}

}  // namespace freshet::cli
