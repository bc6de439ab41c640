#pragma once

#include "base/time.h"

namespace freshet::protocol {

/// This process's monotonic time. It paces work; no guarantee rests on it.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Instant now() const = 0;
};

class SteadyClock final : public Clock {
 public:
  Instant now() const override { return freshet::now(); }
};

}  // namespace freshet::protocol
