#pragma once

#include <functional>
#include <map>
#include <string>

#include "follower/observer.h"
#include "protocol/change_recorder.h"
#include "protocol/repeats.h"
#include "protocol/store.h"
#include "protocol/sweeper.h"
#include "rules/mapper.h"

namespace freshet::follower {

/// Gets keys out of Redis: exact ones at once, patterns by a sweep, and both again after `delete_again`. It first
/// lists them as recently changed, where applications write them.
class Invalidator {
 public:
  /// Is told the exact keys that have been dropped. It must not wait.
  using Dropped = std::function<void(std::size_t rule, std::span<const std::string> keys)>;

  /// `observer` may be null.
  Invalidator(const rules::Rules& rules, protocol::Store& store, const protocol::Clock& clock, std::uint32_t sweep_rate,
              Dropped dropped, Observer* observer);

  /// Empties `drops`, which come from visible commits before `begun`. Unless the caller is about to `wait` for
  /// something else, Redis may work through many keys while it reads the next ones. Returns whether it does.
  bool drop(std::map<std::size_t, rules::Drop>& drops, const rules::Mapper& mapper, const protocol::Position& begun,
            bool wait);

  /// Queues purges, and logs why.
  void purge(const Purges& purges);

  /// Queues a sweep for changes that the log does not show.
  void sweep(const protocol::SweepList& patterns);

  /// As purge(), for those of a takeover from `earlier`, which is nothing if Redis had no watermark. Call it first.
  void begin(const std::optional<protocol::Watermark>& earlier, const Purges& purges);
  Millis recorded() const { return recorder_.horizon(); }

  /// Does a bounded share of the queued work that is due.
  void step();
  Instant due() const;

  protocol::Sweeper& sweeper() { return sweeper_; }
  const protocol::Repeats& repeats() const { return repeats_; }

 private:
  void queue(const Purges& purges);
  void explain_sweep(std::size_t rule, const std::string& reason);

  const rules::Rules& rules_;
  protocol::Store& store_;
  const protocol::Clock& clock_;
  Dropped dropped_;
  Observer* observer_;
  protocol::ChangeRecorder recorder_;
  protocol::Sweeper sweeper_;
  protocol::Repeats repeats_;
  std::map<std::size_t, std::pair<std::string, Instant>> explained_;  ///< For each rule, the last reason and its time.
};

}  // namespace freshet::follower
