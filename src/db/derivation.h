#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "db/sql_template.h"
#include "model/shape.h"

namespace freshet::db {

/// Where a placeholder gets its value when a row changes.
struct Binding {
  enum class From : std::uint8_t {
    nowhere,  ///< The keys with any value go.
    row,
    via
  };

  From from = From::nowhere;
  std::string column;  ///< Of the changed row, or of the result of `via`.

  auto operator<=>(const Binding&) const = default;
};

/// A table whose changes invalidate a rule's keys: an entry of `on`, or one that was derived from the rule's SQL.
struct Dependency {
  std::string table;                 ///< "table" or "schema.table".
  std::vector<std::string> columns;  ///< Those whose updates count. See counts_every_update().
  std::optional<SqlTemplate> via;
  std::string where;  ///< "freshet.toml:14", for messages.

  bool derived = false;
  bool reads_no_column = false;   ///< Only inserts and deletes count.
  std::vector<Binding> bindings;  ///< Of a derived one, for each placeholder. Otherwise they go by their names.
  std::string why_wide;           ///< Why a placeholder that other tables bind is bound to nowhere here.
  std::string wanted_index;       ///< The statement that would mend that, if an index would.

  bool counts_every_update() const { return columns.empty() && !reads_no_column; }
  bool operator==(const Dependency&) const = default;
};

/// A query for the rows that equal a key. Its result columns are the placeholders `folding`, as those rows spell them.
struct SpellingQuery {
  SqlTemplate sql;
  std::vector<std::size_t> folding;

  bool operator==(const SpellingQuery&) const = default;
};

/// What a rule's SQL says of one of its placeholders.
struct Placeholder {
  std::string shape;                                 ///< See model::Column.
  bool bound = false;                                ///< Some change drops only the keys with one value of it.
  bool folds = false;                                ///< Only if it is bound. See model::Column.
  bool used = false;                                 ///< It is a parameter of some query.
  model::Folding folding = model::Folding::unknown;  ///< Only if it is bound.
  bool is_number = false;                            ///< The queries that Freshet runs use it only as an integer.

  bool operator==(const Placeholder&) const = default;
};

/// What a session needs to run a rule's SQL as it was read.
struct LoadSettings {
  std::string search_path;              ///< On PostgreSQL.
  std::optional<std::string> sql_mode;  ///< On MySQL and MariaDB.
  bool may_be_hidden = false;           ///< A new object in an earlier schema would take over one of its names.

  bool operator==(const LoadSettings&) const = default;
};

/// What a rule's SQL means in one state of the schema.
struct Derivation {
  std::vector<Dependency> on;             ///< The rule's own entries and the derived ones: all that is followed.
  bool extends = false;                   ///< The rule's own entries alone would leave keys stale.
  std::vector<Placeholder> placeholders;  ///< Empty if a query could not be read.
  std::vector<SpellingQuery> spellings;

  /// Changes whenever the same rows may give another value. It leaves out what model::Table::frames has for `read`, and
  /// does not depend on indexes or sizes, so all processes agree on it.
  std::string meaning;
  std::set<std::string> read;        ///< The tables of `on` that the SQL reads.
  std::set<std::string> objects;     ///< The views and functions that it goes through.
  std::set<std::string> transients;  ///< What else may have changed its meaning, if the log names it.
  LoadSettings settings;

  std::string problem;   ///< Why its values must not be cached, with the fix. Empty if they may be.
  bool broken = false;   ///< The problem is that the server refuses a query.
  bool blocked = false;  ///< A lock keeps a query from being read. All else is as it was before, if it was ever read.
  std::vector<std::string> warnings;  ///< Each with its fix.

  bool operator==(const Derivation&) const = default;
};

/// By the index of the rule, for those that have SQL.
using Derivations = std::map<std::size_t, Derivation>;

}  // namespace freshet::db
