#pragma once

#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "db/database.h"
#include "db/lookup_rest.h"
#include "postgres/schema/catalog.h"
#include "rules/rule.h"

namespace freshet::postgres {

/// `sql` with each parameter cast to the type of the column of that name: the i-th is (`spell(i)`::type).
/// Returns nothing if `columns` lacks one.
std::optional<std::string> with_typed_parameters(const db::SqlTemplate& sql, const Catalog& catalog,
                                                 const std::vector<CatalogColumn>& columns,
                                                 const std::function<std::string(std::size_t)>& spell);

/// A rule's `via`, turned into one statement that answers for many changed rows at once.
class ViaQuery {
 public:
  struct ResultColumn {
    std::string name;
    Oid type = 0;
  };

  /// Entries that have the same one can share a ViaQuery: the table, the query, and the columns that are wanted of it.
  /// Those are all that it has, if it was derived.
  using Subject = std::tuple<std::string, std::string, std::optional<std::vector<std::string>>>;

  static Subject subject_of(const rules::Rule& rule, const db::Dependency& dependency);

  ViaQuery(const rules::Rule& rule, const db::Dependency& dependency)
      : table_(dependency.table), via_(dependency.via.value()), wanted_(std::get<2>(subject_of(rule, dependency))) {}

  /// Finds out what the query returns, by running it for no rows. If that fails, the last known columns stay.
  void describe(Connection& connection, const Catalog& catalog);

  const std::vector<ResultColumn>& columns() const { return columns_; }
  const std::string& problem() const { return problem_; }

  /// Whether the problem is only that a table is locked.
  bool blocked() const { return blocked_; }

  /// Whether describe() could learn something although the rule's tables have not changed.
  bool in_doubt() const { return in_doubt_; }

  /// See db::Database::lookup().
  std::vector<db::FoundRow> run(Connection& connection, std::span<const db::Values> arguments);

 private:
  std::vector<std::string> bind(std::span<const db::Values> arguments) const;
  bool is_wanted(const std::string& column) const;

  std::string table_;
  db::SqlTemplate via_;
  std::optional<std::vector<std::string>> wanted_;
  std::string sql_;
  std::vector<ResultColumn> columns_;
  std::string problem_;
  bool in_doubt_ = false;
  bool blocked_ = false;
  db::LookupRest rest_;
};

}  // namespace freshet::postgres
