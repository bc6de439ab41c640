#pragma once

#include <functional>

#include "follower/schema_watch.h"
#include "rules/mapping/mapper.h"

namespace freshet::follower {

struct ChangeFeed {
  bool only_new = false;        ///< It leaves out what PostgreSQL's slot has kept from before.
  std::function<void()> began;  ///< Every commit from now on will be seen.
  std::function<void(const model::Change&, const rules::InvalidationBatch&)> changed;
  std::function<void(const Purges&)> purged;
};

/// Tells `feed` what a follower would drop for each visible change, and deletes nothing. `database` must be read-only.
/// It ends only by throwing: Stopped, or another Error.
[[noreturn]] void read_changes(const rules::Rules& rules, db::Database& database, const ChangeFeed& feed);

}  // namespace freshet::follower
