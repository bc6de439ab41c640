#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "base/clock.h"
#include "base/occasional_log.h"
#include "model/store/backlog.h"
#include "write_behind/batch_plan.h"

namespace freshet::write_behind {

/// Takes writes from the backlog to SQL, each exactly once. The mark in SQL alone says what has become of an entry, so
/// a flusher may die at any point, and any number may run. A write that is blocked is held, with those that must follow
/// it, and a later pass from the front of the backlog tries them again. Not thread-safe.
class Flusher {
 public:
  /// Drops keys whose change has been committed, or throws.
  using Invalidate = std::function<void(std::span<const std::string> keys)>;

  Flusher(model::Backlog& backlog, model::FlushTarget& target, const Clock& clock, Invalidate invalidate,
          FootprintOf footprint_of)
      : backlog_(backlog),
        target_(target),
        clock_(clock),
        invalidate_(std::move(invalidate)),
        footprint_of_(std::move(footprint_of)) {}

  enum class Progress {
    idle,  ///< There was nothing to do, or nothing yet.
    caught_up,
    more,
  };

  /// Does one batch. Throws Error, after which it can be called again.
  Progress step();

 private:
  /// The mark to go on from: `stored`, or the start of a new pass if one is due.
  model::FlushMark starting_point(const model::FlushMark& stored);
  /// Returns whether the mark has been moved past `entries`.
  bool apply(const model::FlushMark& stored, const model::FlushMark& start,
             std::span<const model::BacklogEntry> entries, bool is_last);
  void note_blocked(const model::BacklogEntry& entry, const model::Blocked& error, Duration lost);
  /// `entries` follow one another, from the front if `first` is zero.
  void settle(const model::FlushMark& mark, std::span<const model::BacklogEntry> entries, model::EntryId first);

  model::Backlog& backlog_;
  model::FlushTarget& target_;
  const Clock& clock_;
  Invalidate invalidate_;
  FootprintOf footprint_of_;
  /// The most entries in a batch. It halves after a failure, and so closes in on an entry that is to blame.
  std::size_t limit_ = 16;
  bool was_plain_ = true;  ///< The last mark that it has read.

  Setbacks setbacks_;
  std::map<std::string, Duration> lost_;  ///< On each rule's blocked writes, in this pass.
  std::optional<Instant> pass_began_;     ///< While it goes over old ground.
  Instant next_pass_{};
  std::function<void(const std::exception&)> report_ = log_now_and_then("write-behind is waiting");
};

}  // namespace freshet::write_behind
