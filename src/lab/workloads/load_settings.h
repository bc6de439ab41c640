#pragma once

#include <cstdint>
#include <vector>

#include "base/time.h"
#include "lab/site/table.h"

namespace freshet::lab {

/// With many keys. Large enough for the values to outweigh what else Redis counts against maxmemory.
inline constexpr std::size_t kWideValue = 2000;

struct LoadSettings {
  unsigned threads = 8;
  unsigned runs = 3;
  std::uint32_t seed = 1;
  Millis ttl = std::chrono::minutes(10);
  Millis delay{50};        ///< Before a second delete.
  Millis reader_pause{0};  ///< The longest, between a load and its store.

  // With one row:
  unsigned writes = 15;  ///< Of each thread.
  unsigned readers = 4;

  // With many:
  RowId keys = 5000;
  double write_share = 0.1;
  Millis duration{500};  ///< Of a run.
  std::vector<Millis> sweep_ttls{Millis(10), Millis(30), Millis(100), Millis(300), Millis(1000)};
};

}  // namespace freshet::lab
