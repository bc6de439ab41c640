#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "derive/derive.h"
#include "derive/path.h"

namespace freshet::derive {

/// By their names.
using TablesRead = std::map<std::string, const Table*>;

/// Whether an item of `ignore` names `table`, or with a `column`, that column of it.
bool names(std::string_view ignored, const Table& table, std::string_view column = {});

struct DerivedEntries {
  std::vector<db::Dependency> entries;
  std::set<std::string> used_in_several_ways;  ///< Tables for which one `via` cannot be taken to do.
};

/// As few entries as do what `paths` do, but for what the rule ignores.
DerivedEntries entries_of(const std::vector<Path>& paths, const rules::Rule& rule, db::Dialect dialect);

/// Sets `on`, `extends` and `read` of `derivation` from the rule's own entries and the `derived` ones, and warns of
/// those of its own that the SQL does not bear out. The placeholders must be set.
void merge_with_rule(DerivedEntries derived, const rules::Rule& rule, const TablesRead& tables, const Context& context,
                     db::Derivation& derivation);

}  // namespace freshet::derive
