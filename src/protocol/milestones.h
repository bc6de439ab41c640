#pragma once

#include <cstdint>
#include <deque>

#include "protocol/position.h"

namespace freshet::protocol {

/// Numbers work that finishes in order. Zero is always finished.
using Ticket = std::uint64_t;

/// An offset that trails another until the work that was queued by then has finished.
class Milestones {
 public:
  explicit Milestones(Offset start) : reached_(start) {}

  /// The leading offset is at `offset`, work is queued up to `queued` and done up to `finished`.
  /// Returns the trailing offset.
  Offset follow(Offset offset, Ticket queued, Ticket finished) {
    if (waiting_.empty() || waiting_.back().ticket != queued) waiting_.push_back({.ticket = queued});
    waiting_.back().offset = offset;
    for (; !waiting_.empty() && waiting_.front().ticket <= finished; waiting_.pop_front()) {
      reached_ = waiting_.front().offset;
    }
    return reached_;
  }

 private:
  struct Milestone {
    Ticket ticket = 0;
    Offset offset = 0;
  };

  std::deque<Milestone> waiting_;
  Offset reached_;
};

}  // namespace freshet::protocol
