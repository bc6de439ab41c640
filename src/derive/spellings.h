#pragma once

#include <string>
#include <vector>

#include "db/derivation.h"
#include "derive/path.h"

namespace freshet::derive {

/// Under most of MySQL's collations the key "user:bob" is made from the rows "bob" and "BOB" alike. Such a key is
/// stored only while some row of one table, its *anchor*, spells it so. A change then asks that table for the
/// spellings.
///
/// Adds the paths for that, and returns the queries by which a reader checks a key. A placeholder that folds and can
/// have no anchor loses its values.
std::vector<db::SpellingQuery> anchor_spellings(std::vector<Path>& paths, const std::vector<std::string>& placeholders,
                                                db::Dialect dialect);

}  // namespace freshet::derive
