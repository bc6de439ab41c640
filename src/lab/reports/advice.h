#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lab/results.h"

namespace freshet::lab {

/// A strategy that kept within a bound on staleness in every run of every workload.
struct Candidate {
  const StrategyInfo* strategy = nullptr;
  /// Database queries for each read or write: the mean of the medians of the workloads with many keys, if any ran.
  double cost = 0;
  double longest_staleness = 0;        ///< In milliseconds.
  std::vector<const Race*> broken_by;  ///< They lose a write, or leave a key stale for a TTL that is over the bound.
  std::vector<const Race*> lags_in;    ///< They break the bound only if the step that they hold up takes that long.
  std::vector<const Race*> untried;
};

struct Advice {
  Millis bound{};
  bool measured = false;              ///< Some workload was run.
  std::vector<Candidate> candidates;  ///< The cheapest first. Of those about as cheap, the one that fewest races break.

  /// For people: a sentence or two in each.
  std::vector<std::string> paragraphs() const;
};

/// Nothing if the plan has no bound. A key that was stale at the end of a run counts as stale for its whole TTL.
std::optional<Advice> advise(const Results& results);

}  // namespace freshet::lab
