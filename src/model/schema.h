#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::model {

/// How the log names a relation: a table, or one partition of it.
using RelationId = std::uint64_t;

/// The relations that hold a table's rows, each with a fingerprint. That changes whenever the relation's rows may
/// have changed, or may print differently, with nothing in the log to say so.
using Members = std::map<RelationId, std::string>;

/// The shapes of an integer column and of a UUID.
inline constexpr std::string_view kIntegerShape = "0|-?[1-9][0-9]*";
inline constexpr std::string_view kUuidShape = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";

struct Column {
  std::string name;
  std::string shape;  ///< A regular expression for all that the column's type can print.
  /// A value of that shape can equal one that prints differently, as "TEA" equals "Tea" under most collations.
  bool folds = false;

  bool operator==(const Column&) const = default;
};

inline const Column* find_column(const std::vector<Column>& columns, std::string_view name) {
  const auto found = std::ranges::find(columns, name, &Column::name);
  return found == columns.end() ? nullptr : &*found;
}

struct Table {
  std::string sql_name;  ///< Quoted, for a statement.
  std::vector<Column> columns;
  Members members;          ///< Empty if there is no such table.
  Members frames;           ///< The same, with fingerprints that leave the columns out.
  bool open_ended = false;  ///< A relation that joins the table is in the log at once.
  std::string blind;        ///< Why the log lacks some of the table's changes; empty if it has them all.

  bool exists() const { return !members.empty(); }
  bool operator==(const Table&) const = default;
};

/// The indexes of a rule and of an entry of its `on`, which name that entry's `via` query too.
struct LookupId {
  std::size_t rule = 0;
  std::size_t dependency = 0;

  auto operator<=>(const LookupId&) const = default;
};

struct LookupResult {
  std::vector<Column> columns;  ///< The last that were known; empty if the query has never run.
  std::string problem;          ///< Why the query does not run now.
  bool blocked = false;         ///< The problem is only that a table is locked.

  bool operator==(const LookupResult&) const = default;
};

/// How foreign keys reach the table of an entry of `on`, where the log would not say which keys their cascades change.
struct Lineage {
  std::vector<std::string> columns;  ///< The table's own columns of those foreign keys.
  std::string fingerprint;           ///< Of all the foreign keys on the way.
  bool one_row = false;              ///< The placeholders hold a unique key of the table.

  bool operator==(const Lineage&) const = default;
};

}  // namespace freshet::model
