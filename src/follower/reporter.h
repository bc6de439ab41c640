#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "base/clock.h"
#include "follower/observer.h"
#include "follower/schema_watch.h"
#include "model/store/leader_report.h"

namespace freshet::follower {

/// Tells people what one term of a leader does: through its Observer, and in its watermark.
class Reporter {
 public:
  /// `observer` may be null. Commits before `replayed` have been applied by earlier leaders.
  Reporter(const rules::Rules& rules, SchemaWatch& watch, const Clock& clock, Observer* observer,
           model::Offset replayed)
      : rules_(rules), watch_(watch), clock_(clock), observer_(observer), replayed_(replayed) {}

  /// Call it before keys are dropped by a Mapper that may be new.
  void tell_what_is_followed();

  /// All keys of `entries` have been dropped, or queued. It takes the batch's trace.
  void applied(std::span<const model::Entry> entries, rules::InvalidationBatch& invalidations);

  /// For a watermark that is about to be written.
  model::LeaderReport report(const WholeSweeps& sweeps, bool lacks_shards);

 private:
  struct Failure {
    std::string error;
    Instant time;
  };

  const rules::Rules& rules_;
  SchemaWatch& watch_;
  const Clock& clock_;
  Observer* observer_;
  model::Offset replayed_;
  std::pair<std::shared_ptr<const db::Schema>, std::uint64_t> told_;  ///< With the revision of the manifest.
  std::map<std::size_t, Failure> failing_;                            ///< Lookups, by the index of the rule.
};

}  // namespace freshet::follower
