#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "model/position.h"

namespace freshet::follower {

/// Keeps `applied` behind changes whose keys came from a `via` query. That query saw a later state than the change:
/// a link that was removed in between is missing from its result, and the key that it led to is dropped only when the
/// follower gets to that removal. The removal may need a query of its own, and so on, once for each `via` of the rule.
class LookupHolds {
 public:
  /// `depth` is the most `via` queries that one rule has. It never goes down.
  void deepen(std::size_t depth) { depth_ = std::max(depth_, depth); }

  /// Queries ran for changes that are no earlier than `floor`. `barrier` was taken after them.
  void add(model::Offset floor, model::Offset barrier);

  /// How far `applied` may go, now that every commit before `handled` has had its keys dropped.
  model::Offset limit(model::Offset handled);

 private:
  struct Hold {
    model::Offset floor = 0;
    model::Offset barrier = 0;
    std::size_t round = 1;
  };

  std::size_t depth_ = 0;
  std::vector<Hold> holds_;  ///< Lowest floor first.
  model::Offset latest_barrier_ = 0;
};

}  // namespace freshet::follower
