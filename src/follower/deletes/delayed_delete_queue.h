#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "follower/deletes/sweeper.h"
#include "model/store/store.h"

namespace freshet::follower {

/// The queue of second deletes, for applications that fill straight into Redis. It is in memory: the watermark's
/// `resume` stays behind the commits that it waits for, so a restart reads them again.
class DelayedDeleteQueue {
 public:
  /// Past `capacity` bytes of keys, a rule's second delete becomes a sweep of the rule.
  DelayedDeleteQueue(model::Store& store, Sweeper& sweeper, const Clock& clock,
                     std::size_t capacity = std::size_t{16} << 20);

  /// Drops `keys` and `patterns` again, no sooner than `delay` from now. `whole` is their rule's pattern.
  void add(Millis delay, const model::KeyPattern& whole, std::span<const std::string> keys,
           const model::SweepList& patterns);

  std::optional<Instant> due() const;

  /// Does what is due.
  void step();

  Ticket queued() const { return queued_; }
  Ticket finished() const;

 private:
  /// What was added within a small fraction of the delay, which bounds the number of slots.
  struct Slot {
    Ticket ticket = 0;
    Instant due;
    std::string keys;  ///< End to end, since a backlog brings a million in a second.
    std::vector<std::uint32_t> key_sizes;
    std::size_t weight = 0;
    model::SweepList patterns;
  };

  void drop_keys(const Slot& slot);

  model::Store& store_;
  Sweeper& sweeper_;
  const Clock& clock_;
  std::size_t capacity_;
  std::size_t weight_ = 0;
  std::map<Millis, std::deque<Slot>> by_delay_;  ///< No queue is empty.
  std::map<Ticket, Ticket> sweeping_;  ///< For each of the sweeper's rounds, the first slot that waits for it.
  Ticket queued_ = 0;
  bool overflowing_ = false;
};

}  // namespace freshet::follower
