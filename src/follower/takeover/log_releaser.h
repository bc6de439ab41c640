#pragma once

#include <algorithm>
#include <optional>

#include "base/clock.h"
#include "db/change_log.h"
#include "model/watermark.h"

namespace freshet::follower {

/// Lets the database discard log some time after the watermark has passed it, so that a Redis that comes back with an
/// older watermark gets a replay and not a purge. The wait is kept in the watermark, and so goes on under the next
/// leader: otherwise leaders that keep failing would never release any.
class LogReleaser {
 public:
  LogReleaser(db::ChangeLog& log, const Clock& clock, const std::optional<model::KeptLog>& stored)
      : log_(log), clock_(clock), kept_(stored), counted_(clock.now()) {}

  /// Counts the time since the last call.
  void count() {
    const auto passed = std::chrono::floor<Millis>(clock_.now() - counted_);
    counted_ += passed;
    if (kept_) kept_->waited += passed;
  }

  /// For the next watermark.
  const std::optional<model::KeptLog>& kept() const { return kept_; }

  /// A watermark with `resume` has been stored.
  void stored(model::Offset resume, Duration delay) {
    if (!kept_) kept_ = {.before = resume};
    if (kept_->waited < delay) return;
    log_.confirm(std::min(kept_->before, resume));
    kept_.reset();
  }

 private:
  db::ChangeLog& log_;
  const Clock& clock_;
  std::optional<model::KeptLog> kept_;
  Instant counted_;
};

}  // namespace freshet::follower
