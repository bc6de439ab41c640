#include "lab/workloads/measure.h"

#include <cmath>
#include <numeric>

#include "base/text.h"
#include "lab/workloads/traffic.h"
#include "redis/store/commands.h"

namespace freshet::lab {
namespace {

/// Caches the rows as they are now.
void plant(Site& site, const std::vector<RowId>& rows, const Conditions& conditions) {
  if (rows.empty()) return;
  const std::vector<Version> versions = site.table().versions();
  const std::string ttl = std::to_string(conditions.ttl.count());
  site.for_each(rows.size(), [&](redis::Pipeline& pipeline, std::size_t index) {
    pipeline.add({"SET", site.key(rows[index]), value_of(versions.at(rows[index]), conditions.width), "PX", ttl});
  });
}

/// Otherwise the first run would pay for that, and their buffers would take the room that is meant for keys.
void open_connections(Site& site, Contender& contender, LoadSettings settings) {
  settings.duration = std::min(settings.duration, Millis(50));
  run_traffic(site, contender, {.settings = settings, .run = settings.runs});
}

/// Whether the key of a row that has been written is left absent.
bool drops_what_it_writes(Site& site, Contender& contender, const Conditions& conditions) {
  plant(site, {0}, conditions);
  contender.write(0);
  contender.await_helper();
  return !site.cached(0);
}

/// In the long run, the keys that are absent are those whose last operation was a write. From a full cache, a strategy
/// would look the cheaper the less it got done.
void drop_as_if_written(Site& site, const LoadSettings& settings) {
  site.for_each(settings.keys, [&](redis::Pipeline& pipeline, std::size_t row) {
    const auto written = [&](std::size_t rows) {
      return std::llround(settings.write_share * static_cast<double>(rows));
    };
    if (written(row + 1) > written(row)) pipeline.add({"UNLINK", site.key(static_cast<RowId>(row))});
  });
}

/// Leaves room for half of the keys, which must all be cached. Redis first gets to see which are popular.
void limit_memory(Site& site, const LoadSettings& settings) {
  std::mt19937_64 random(settings.seed);
  site.for_each(std::size_t{2} * settings.keys, [&](redis::Pipeline& pipeline, std::size_t /*index*/) {
    pipeline.add({"TOUCH", site.key(popular_row(settings.keys, random))});
  });
  const std::string used = redis::info_field(site.call({"INFO", "memory"}).text, "used_memory");
  const std::uint64_t excess = std::uint64_t{settings.keys} * kWideValue / 2;
  site.call({"CONFIG", "SET", "maxmemory", std::to_string(parse_integer<std::uint64_t>(used).value_or(0) - excess)});
}

}  // namespace

Spread measure_load(Site& site, const MakeContender& make, const StrategyInfo& strategy, const Workload& workload,
                    const LoadSettings& settings) {
  const bool evicts = !workload.eviction.empty();
  Conditions conditions{.ttl = settings.ttl, .delay = settings.delay};
  if (!workload.has_one_row()) conditions.width = kWideValue;
  site.clear();
  const std::unique_ptr<Contender> contender = make(site, strategy, conditions);
  const Undo restore = site.undo("lift the throwaway Redis's maxmemory", [&] {
    if (evicts) site.call({"CONFIG", "SET", "maxmemory", "0"});
  });

  if (!workload.has_one_row()) open_connections(site, *contender, settings);
  const bool drops = !workload.has_one_row() && drops_what_it_writes(site, *contender, conditions);
  if (evicts) site.call({"CONFIG", "SET", "maxmemory-policy", workload.eviction});
  std::vector<RowId> all(workload.has_one_row() ? 1 : settings.keys);
  std::iota(all.begin(), all.end(), 0);
  plant(site, all, conditions);
  if (evicts) limit_memory(site, settings);
  if (drops) drop_as_if_written(site, settings);

  std::vector<Figures> runs;
  runs.reserve(settings.runs);
  for (unsigned run = 0; run < settings.runs; ++run) {
    const TrafficResult result = run_traffic(site, *contender, {workload.shape, settings, run});
    runs.push_back(result.figures);
    plant(site, workload.has_one_row() ? all : result.stale_rows, conditions);
  }
  return Spread::of(runs);
}

Figures measure_ttl(Site& site, const MakeContender& make, const StrategyInfo& strategy, Millis ttl,
                    LoadSettings settings) {
  site.clear();
  const std::unique_ptr<Contender> contender =
      make(site, strategy, {.ttl = ttl, .delay = settings.delay, .width = kWideValue});
  const Millis warm_up = std::max(ttl, std::min(settings.duration, Millis(100)));
  settings.duration = std::max(settings.duration, ttl);
  return run_traffic(site, *contender, {.settings = settings, .warm_up = warm_up}).figures;
}

}  // namespace freshet::lab
