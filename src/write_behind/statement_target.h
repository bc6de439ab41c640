#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "db/sql_template.h"

namespace freshet::write_behind {

/// What the text of a `write` or a `delete` shows of the rows that it changes. Names are in lower case, without their
/// schema. Triggers and cascades do not show.
struct StatementTarget {
  std::set<std::string> tables;  ///< Empty if it may change any, as a procedure may.
  /// The columns that its row has set equal to a parameter, with that parameter's name.
  std::map<std::string, std::string> columns;
  /// If it updates, replaces or skips a row that it collides with: the columns of that index, or none for any index.
  std::optional<std::set<std::string>> conflict_columns;

  static StatementTarget of(const db::SqlTemplate& sql, db::Dialect dialect);
};

}  // namespace freshet::write_behind
