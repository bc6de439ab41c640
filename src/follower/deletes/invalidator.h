#pragma once

#include <functional>
#include <map>
#include <string>

#include "follower/deletes/change_recorder.h"
#include "follower/deletes/delayed_delete_queue.h"
#include "follower/deletes/sweeper.h"
#include "follower/observer.h"
#include "model/store/store.h"
#include "rules/mapping/mapper.h"

namespace freshet::follower {

/// Gets keys out of Redis: exact ones and groups at once, other patterns by a sweep, and all again after
/// `delete_again`. It first lists them as recently changed, where applications write them.
class Invalidator {
 public:
  /// Is told the exact keys that have been dropped. It must not wait.
  using Dropped = std::function<void(std::size_t rule, std::span<const std::string> keys)>;

  /// `observer` may be null.
  Invalidator(const rules::Rules& rules, model::Store& store, KeyIndex& index, const Clock& clock,
              std::uint32_t sweep_rate, Dropped dropped, Observer* observer);

  /// Empties `drops`, which come from visible commits before `begun`. Unless the caller is about to `wait` for
  /// something else, Redis may work through the keys while it reads the next ones. Returns whether that takes long.
  bool drop(std::map<std::size_t, rules::Drop>& drops, const rules::Mapper& mapper, const model::Position& begun,
            bool wait);

  /// Turns the cascades of `invalidations` into drops, and notes which keys have other ancestors now. It must come
  /// before their drop(), for each batch in turn.
  void trace_cascades(rules::InvalidationBatch& invalidations, const rules::Mapper& mapper,
                      const model::Position& begun);

  /// Queues purges, and logs why.
  void purge(const Purges& purges);

  /// Queues a sweep for changes that the log does not show.
  void sweep(const model::SweepList& patterns);

  /// As purge(), for those of a takeover from `earlier`, which is nothing if Redis had no watermark. Call it first.
  void begin(const std::optional<model::Watermark>& earlier, const Purges& purges);
  Millis recorded() const { return recorder_.horizon(); }

  /// Does a bounded share of the queued work that is due.
  void step();
  Instant due() const;

  Sweeper& sweeper() { return sweeper_; }
  const DelayedDeleteQueue& delayed_deletes() const { return delayed_deletes_; }

 private:
  void queue(const Purges& purges);
  void queue_rest(std::size_t rule, const rules::Drop& drop, const Groups& groups,
                  const GroupDeleter::Outcome& outcome);
  void explain_sweep(std::size_t rule, const std::string& reason);

  const rules::Rules& rules_;
  model::Store& store_;
  KeyIndex& index_;
  const Clock& clock_;
  Dropped dropped_;
  Observer* observer_;
  ChangeRecorder recorder_;
  GroupDeleter groups_;
  Sweeper sweeper_;
  DelayedDeleteQueue delayed_deletes_;
  std::map<std::size_t, std::pair<std::string, Instant>> explained_;  ///< For each rule, the last reason and its time.
};

}  // namespace freshet::follower
