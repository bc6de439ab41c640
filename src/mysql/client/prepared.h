#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "db/sql_template.h"
#include "mysql/client/connection.h"
#include "mysql/schema/column_type.h"

namespace freshet::mysql {

/// A user's query, as the statements that prepare it and run it with bound parameters. They go by the text protocol,
/// in which the server prints the values: in the binary one, libmariadb would, and differently.
/// A session has one such query at a time under each name.
class Prepared {
 public:
  explicit Prepared(const db::SqlTemplate& query, const std::string& name = "freshet");

  std::string prepare() const;

  /// Two statements, of which the second gives the rows. `literals` has one for each of the query's parameters.
  std::string execute(std::span<const std::string> literals) const;

  /// One statement that sets all the parameters, and then two for each run, which prepare the query anew and give its
  /// rows. A query with subqueries or views can give wrong rows on MySQL, and fail on MariaDB, if it is executed twice.
  std::string prepare_and_execute(std::span<const std::vector<std::string>> runs) const;

 private:
  std::string execution(std::size_t first_variable) const;

  std::string literal_;
  std::string name_;
  std::vector<std::size_t> uses_;  ///< The parameter that each "?" stands for.
};

/// The queries that a session has prepared. They are few, since the server has one limit for all sessions' statements.
class PreparedSet {
 public:
  explicit PreparedSet(Connection& connection) : connection_(connection) {}

  /// Prepares `query` unless it has been. That can displace any other.
  const Prepared& get(const db::SqlTemplate& query);
  bool has(const db::SqlTemplate& query) const { return by_text_.contains(query.text()); }

 private:
  Connection& connection_;
  std::map<std::string, Prepared> by_text_;
};

/// For a parameter whose type is not known: text if `value` is UTF-8, else bytes.
std::string untyped_literal(std::string_view value);

/// For a parameter that is to equal a value of a `type` column, which the server prints as `value`.
std::string typed_literal(const ColumnType& type, std::string_view value);

}  // namespace freshet::mysql
