#pragma once

#include <string>
#include <vector>

#include "derive/derive.h"
#include "derive/entries.h"
#include "derive/path.h"

// What a rule that is a shape has beyond other rules.
namespace freshet::derive {

/// Why a cached function must not rest on the query, with the fix; empty if it may.
std::string shape_problem(const rules::Rule& rule, const Analysis& analysis, const TablesRead& tables,
                          const Context& context);

model::Folding folding_of(const Type& type);

/// Takes from `paths` the values that no stamp can be named after. Nobody may ask the database how a shape's values
/// are spelled.
void drop_unfoldable_values(std::vector<Path>& paths);

}  // namespace freshet::derive
