#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "journal/journal.h"
#include "journal/reports.h"

namespace freshet::journal {

/// Of each list.
inline constexpr std::size_t kMostListed = 10;

/// What a History is wanted of: a rule's key, a cached function's value, or any value of a cached function.
struct Topic {
  std::set<std::string> rules;              ///< All that match the key.
  std::set<std::string, std::less<>> keys;  ///< The rule's key, or the value's stamps.
  std::set<std::string> shapes;             ///< The ids of the function's.
};

/// The changes and purges that dropped it, if it was cached.
History recall(const Journal& journal, const Topic& topic);

/// The ids of each function's shapes, by its printable() name.
using FunctionShapes = std::map<std::string, std::vector<std::string>>;

Activity summarize(const Journal& journal, const FunctionShapes& functions);

}  // namespace freshet::journal
