#pragma once

#include <algorithm>
#include <thread>

#include "base/time.h"

namespace freshet::os {

/// Asks `condition` until it holds, for what another process does without telling. Returns false after `timeout`.
template <class Condition>
bool poll_until(Condition condition, Duration timeout) {
  const Instant start = now();
  for (Micros pause(100); !condition(); pause = std::min(2 * pause, Micros(5000))) {
    if (now() - start >= timeout) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace freshet::os
