#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/schema.h"
#include "rules/rule.h"

namespace freshet::rules {

/// What one entry that is followed for a rule does, for people to read.
struct EntryOutline {
  std::string table;
  bool derived = false;
  std::optional<std::vector<std::string>> columns;  ///< Those whose updates count; nothing if every update does.
  /// The key, with the column that each placeholder is taken from in its braces, or `*` for any value.
  std::string drops;
  std::string keys;  ///< The same, with the names of the placeholders.
  std::string via;
  std::string why_wide;  ///< See db::Dependency, for this and the next.
  std::string wanted_index;
};

struct DependencyOutline {
  enum class Verdict { exact, wide, uncacheable };

  Verdict verdict = Verdict::exact;
  std::string problem;            ///< Why it is uncacheable, with the fix.
  std::vector<std::string> open;  ///< The placeholders by which no change picks its keys.
  std::vector<std::string> objects;
  std::vector<EntryOutline> entries;
  std::vector<std::string> warnings;
};

/// Why a change drops more of the rule's keys than it bears on; empty if it does not.
std::string why_wide(const Rule& rule, const db::Dependency& entry);

/// "an update of a, b", for EntryOutline::columns.
std::string describe_updates(const std::optional<std::vector<std::string>>& columns);

DependencyOutline outline_dependencies(const Rules& rules, const db::Schema& schema, std::size_t rule);

}  // namespace freshet::rules
