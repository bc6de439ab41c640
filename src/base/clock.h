#pragma once

#include <thread>

#include "base/time.h"

namespace freshet {

/// This process's monotonic time. It paces work; no guarantee rests on it.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Instant now() const = 0;
  virtual void sleep(Duration duration) const = 0;
};

class SteadyClock final : public Clock {
 public:
  Instant now() const override { return freshet::now(); }
  void sleep(Duration duration) const override { std::this_thread::sleep_for(duration); }
};

}  // namespace freshet
