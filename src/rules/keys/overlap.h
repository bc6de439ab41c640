#pragma once

#include <string>
#include <vector>

#include "rules/mapping/mapper.h"

namespace freshet::rules {

struct Overlap {
  std::size_t first = 0;
  std::size_t second = 0;
  std::string key;  ///< One that both rules match.
};

/// Pairs of rules that can match one key, up to `most`. It tries likely keys, so it can miss a pair, but never
/// reports a false one.
std::vector<Overlap> find_overlaps(const Rules& rules, const Mapper& mapper, std::size_t most = 100);

}  // namespace freshet::rules
