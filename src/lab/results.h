#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lab/catalog.h"
#include "lab/races/races.h"
#include "lab/races/timeline.h"
#include "lab/workloads/figures.h"
#include "lab/workloads/load_settings.h"

namespace freshet::lab {

/// What to run. The pointers are into the catalogs, and in their order.
struct LabPlan {
  std::vector<const StrategyInfo*> strategies;
  std::vector<const Race*> races;
  std::vector<const Workload*> workloads;
  std::vector<const StrategyInfo*> swept;  ///< The strategies of the TTL sweep.
  LoadSettings settings;
  std::optional<Millis> max_staleness;
};

struct RaceResult {
  const Race* race = nullptr;
  const StrategyInfo* strategy = nullptr;
  Timeline timeline;
};

struct LoadResult {
  const Workload* workload = nullptr;
  const StrategyInfo* strategy = nullptr;
  Spread spread;
};

struct SweepResult {
  const StrategyInfo* strategy = nullptr;
  Millis ttl{};
  Figures figures;
};

/// A race, a strategy or a workload that the servers could not run.
struct Skipped {
  std::string_view name;
  std::string reason;
};

struct Results {
  LabPlan plan;
  std::string servers;            ///< For people.
  std::vector<RaceResult> races;  ///< One for each of the plan's races and strategies, race by race.
  std::vector<LoadResult> load;   ///< Workload by workload.
  std::vector<SweepResult> sweep;
  std::vector<Skipped> skipped;

  const Timeline& timeline(std::size_t race, std::size_t strategy) const {
    return races.at(race * plan.strategies.size() + strategy).timeline;
  }

  std::vector<LoadResult> load_of(const Workload* workload) const {
    std::vector<LoadResult> rows = load;
    std::erase_if(rows, [workload](const LoadResult& row) { return row.workload != workload; });
    return rows;
  }

  /// Whether `sweep` has this workload's results.
  bool has_sweep_of(const Workload& workload) const {
    return workload.shape == Workload::Shape::ttl_sweep && !sweep.empty();
  }
};

}  // namespace freshet::lab
