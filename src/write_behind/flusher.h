#pragma once

#include <functional>
#include <span>
#include <string>

#include "model/store/backlog.h"

namespace freshet::write_behind {

/// Takes writes from the backlog to SQL, each exactly once. The mark in SQL alone says what has become of an entry, so
/// a flusher may die at any point, and any number may run. Not thread-safe.
class Flusher {
 public:
  /// Drops keys whose change has been committed, or throws.
  using Invalidate = std::function<void(std::span<const std::string> keys)>;

  Flusher(model::Backlog& backlog, model::FlushTarget& target, Invalidate invalidate)
      : backlog_(backlog), target_(target), invalidate_(std::move(invalidate)) {}

  /// Does one batch. Returns how many entries it was of. Throws Error, after which it can be called again.
  std::size_t step();

 private:
  void apply(const model::FlushMark& mark, std::span<const model::BacklogEntry> entries);
  void settle(const model::FlushMark& mark, std::span<const model::BacklogEntry> entries);

  model::Backlog& backlog_;
  model::FlushTarget& target_;
  Invalidate invalidate_;
  /// The most entries in a batch. It halves after a failure, and so closes in on an entry that is to blame.
  std::size_t limit_ = 16;
};

}  // namespace freshet::write_behind
