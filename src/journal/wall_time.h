#pragma once

#include <chrono>
#include <cstdint>

#include "base/time.h"

namespace freshet::journal {

using WallTime = std::chrono::system_clock::time_point;

inline WallTime wall_time() {
  return std::chrono::system_clock::now();
}

/// Since 1970.
inline std::int64_t in_millis(WallTime time) {
  return std::chrono::floor<Millis>(time.time_since_epoch()).count();
}

}  // namespace freshet::journal
