#pragma once

#include <random>
#include <vector>

#include "lab/contenders/contender.h"
#include "lab/workloads/figures.h"
#include "lab/workloads/load_settings.h"

namespace freshet::lab {

/// One of `keys` rows. Four times in five it is among the first fifth.
RowId popular_row(RowId keys, std::mt19937_64& random);

struct TrafficPlan {
  Workload::Shape shape = Workload::Shape::many_keys;
  LoadSettings settings;
  unsigned run = 0;   ///< With the seed, it decides each thread's choices.
  Millis warm_up{0};  ///< With many keys, traffic that is not measured comes first.
};

struct TrafficResult {
  Figures figures;
  std::vector<RowId> stale_rows;  ///< Whose keys were wrong once all was quiet.
};

/// One run of a workload, on a cache that has no stale key. Returns once all is quiet again. Throws Error.
TrafficResult run_traffic(Site& site, Contender& contender, const TrafficPlan& plan);

}  // namespace freshet::lab
