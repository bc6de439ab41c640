#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/schema.h"
#include "rules/rule.h"

namespace freshet::audit {

// A rule from the command line has no `on`. What its placeholders can be is read off its `load`.

struct NamedTable {
  std::string name;
  std::string alias;  ///< The word after it, which need not be one.

  bool operator==(const NamedTable&) const = default;
};

/// The names that follow FROM, JOIN, or a comma after those. Not each of them need be a table's.
std::vector<NamedTable> tables_named_in(const db::SqlTemplate& load);

/// For each of the rule's placeholders, the column of `schema` that `load` sets it equal to. Nothing if there is none,
/// or if it could be any of several that differ in type.
std::vector<std::optional<model::Column>> placeholder_columns(const rules::Rule& rule, const db::Schema& schema);

}  // namespace freshet::audit
