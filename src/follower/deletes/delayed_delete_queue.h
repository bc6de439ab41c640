#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "follower/deletes/group_deleter.h"
#include "follower/deletes/sweeper.h"
#include "model/store/store.h"

namespace freshet::follower {

/// The queue of second deletes, for applications that fill straight into Redis. It is in memory: the watermark's
/// `resume` stays behind the commits that it waits for, so a restart reads them again.
class DelayedDeleteQueue {
 public:
  /// Past `capacity` bytes of keys and patterns, a rule's second delete becomes a sweep of the rule.
  DelayedDeleteQueue(model::Store& store, GroupDeleter& groups, Sweeper& sweeper, const Clock& clock,
                     std::size_t capacity = std::size_t{16} << 20);

  /// Drops a rule's `keys` and `groups` again, no sooner than `delay` from now.
  void add(Millis delay, std::size_t rule, std::span<const std::string> keys, const Groups& groups);

  /// The same for the keys that are cached from now until then, as far as `cascade` may have made them stale.
  void add(Millis delay, std::size_t rule, const Cascade& cascade);

  /// Whether it is nearly full of what will be due within a second. Waiting for that, before more is added, then keeps
  /// the second deletes exact however fast the log is read.
  bool is_crowded() const;

  /// The time of the earliest cascade that waits.
  std::optional<Instant> first_cascade() const;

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
    GroupsByRule groups;
    std::map<std::size_t, Cascade> cascades;
    model::SweepList patterns;
  };

  Slot& slot_for(Millis delay);

  /// Returns whether there is room for `weight` more. If not, the whole rule is swept.
  bool reserve(Slot& slot, const model::KeyPattern& whole, std::size_t weight);
  model::SweepList drop_groups(const Slot& slot);
  void drop_keys(const Slot& slot);

  model::Store& store_;
  GroupDeleter& groups_;
  Sweeper& sweeper_;
  const Clock& clock_;
  std::size_t capacity_;
  std::size_t weight_ = 0;
  std::map<Millis, std::deque<Slot>> by_delay_;  ///< No queue is empty.
  std::map<Ticket, Ticket> sweeping_;            ///< For each request to the sweeper, the slot that waits for it.
  Ticket queued_ = 0;
  bool overflowing_ = false;
};

}  // namespace freshet::follower
