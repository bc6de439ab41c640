#pragma once

#include "lab/contenders/contender.h"
#include "lab/workloads/figures.h"
#include "lab/workloads/load_settings.h"

namespace freshet::lab {

// Both start from an empty cache and a new Contender. They throw Unfit, or another Error.

/// All runs of one strategy under one workload.
Spread measure_load(Site& site, const MakeContender& make, const StrategyInfo& strategy, const Workload& workload,
                    const LoadSettings& settings);

/// One run on many keys that live for `ttl`. It is measured from when the first of them expire.
Figures measure_ttl(Site& site, const MakeContender& make, const StrategyInfo& strategy, Millis ttl,
                    LoadSettings settings);

}  // namespace freshet::lab
