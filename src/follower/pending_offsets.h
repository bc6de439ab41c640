#pragma once

#include <cstdint>
#include <deque>

#include "model/position.h"

namespace freshet::follower {

/// Numbers work that finishes in order. Zero is always finished.
using Ticket = std::uint64_t;

/// An offset that trails another until the work that was queued by then has finished.
class PendingOffsets {
 public:
  explicit PendingOffsets(model::Offset start) : reached_(start) {}

  /// The leading offset is at `offset`, work is queued up to `queued` and done up to `finished`.
  /// Returns the trailing offset.
  model::Offset follow(model::Offset offset, Ticket queued, Ticket finished) {
    if (waiting_.empty() || waiting_.back().ticket != queued) waiting_.push_back({.ticket = queued});
    waiting_.back().offset = offset;
    for (; !waiting_.empty() && waiting_.front().ticket <= finished; waiting_.pop_front()) {
      reached_ = waiting_.front().offset;
    }
    return reached_;
  }

 private:
  struct Pending {
    Ticket ticket = 0;
    model::Offset offset = 0;
  };

  std::deque<Pending> waiting_;
  model::Offset reached_;
};

}  // namespace freshet::follower
