#pragma once

#include "base/clock.h"

namespace freshet::fakes {

/// Moves only when someone sleeps. Not thread-safe.
class ManualClock final : public Clock {
 public:
  Instant now() const override { return now_; }
  void sleep(Duration duration) const override { now_ += duration; }

 private:
  mutable Instant now_{std::chrono::hours(1)};
};

}  // namespace freshet::fakes
