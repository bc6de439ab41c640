#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "model/store/backlog.h"
#include "write_behind/footprint.h"

namespace freshet::write_behind {

/// See Footprints::of().
using FootprintOf = std::function<Footprint(const model::KeyPattern&)>;

/// What has failed in the present pass, and is not to be tried again in it.
struct Setbacks {
  std::map<std::string, bool> keys;  ///< For each, Hold::is_blocked.
  std::set<std::string> rules;       ///< So many of their keys have failed that the table itself may be to blame.
};

/// One transaction of the flusher's.
struct BatchPlan {
  std::vector<const model::BacklogEntry*> writes;
  model::FlushMark next;
};

/// Decides which of `entries` are written and which are held. They must be the next after `mark`'s pass. With
/// `is_last`, its generation has no more.
BatchPlan plan_batch(const model::FlushMark& mark, std::span<const model::BacklogEntry> entries, bool is_last,
                     const Setbacks& setbacks, const FootprintOf& footprint_of);

}  // namespace freshet::write_behind
