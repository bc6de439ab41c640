#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "db/schema.h"
#include "model/manifest.h"
#include "rules/rule.h"

namespace freshet::rules {

/// What a Route needs to know that is not in its rule.
struct RouteBasis {
  enum class From {
    schema,
    manifest,  ///< That is enough for hits and for write-behind, but not to store a loaded value.
    guess,     ///< Each placeholder takes any text, so a key that matches need not be the rule's.
  };
  From from = From::schema;
  model::KeyShapes shapes;
  bool is_cached = true;
  bool is_led = true;  ///< For a guess: some leader may have the rule.
  std::string meaning;
  db::LoadSettings settings;
  std::vector<std::string> integers;  ///< The placeholders that the SQL takes for integers, and that always are.
  std::vector<db::SpellingQuery> spelling_queries;
  /// A `via` in `on` computes text for a placeholder from the very row that holds it, as with lower(). Changes then
  /// drop keys in a spelling that no row has.
  bool spelled_by_via = false;
  /// A change to the row that holds a placeholder that folds drops the keys with any value for it.
  bool drops_any_spelling = false;
  std::set<std::string> tables;  ///< Those that are followed.
};

/// Nothing if the column of some placeholder cannot be found, as for the next.
std::optional<model::KeyShapes> key_shapes(const Rules& rules, std::size_t index, const db::Schema& schema);
std::optional<RouteBasis> basis_in(const Rules& rules, std::size_t index, const db::Schema& schema,
                                   db::Dialect dialect);

/// As a leader has stored it, or else a guess. `manifest` is null if Redis has not answered.
RouteBasis basis_in(const Rule& rule, const model::Manifest* manifest);

}  // namespace freshet::rules
