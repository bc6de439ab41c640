#include "lab/workloads/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace freshet::lab {

std::span<const MetricInfo> all_metrics() {
  using enum MetricInfo::Unit;
  static constexpr std::array<MetricInfo, kMetrics> kAll{{
      {Metric::checks, "checks", "checks", count},
      {Metric::mismatches, "mismatches", "mismatches", count},
      {Metric::reads, "reads", "reads", count},
      {Metric::writes, "writes", "writes", count},
      {Metric::stale_reads, "stale_reads", "stale reads", count},
      {Metric::stale_at_end, "stale_at_end", "stale at end", count},
      {Metric::longest_staleness, "longest_staleness_ms", "longest staleness", millis},
      {Metric::p99_staleness, "p99_staleness_ms", "p99 staleness", millis},
      {Metric::hit_rate, "hit_rate", "hit rate", share},
      {Metric::database_queries, "database_queries", "database queries", count},
      {Metric::queries_per_operation, "queries_per_operation", "queries per operation", ratio},
      {Metric::read_p50, "read_p50_ms", "read p50", millis},
      {Metric::read_p99, "read_p99_ms", "read p99", millis},
      {Metric::write_p50, "write_p50_ms", "write p50", millis},
      {Metric::write_p99, "write_p99_ms", "write p99", millis},
      {Metric::elapsed, "elapsed_ms", "elapsed", millis},
  }};
  return kAll;
}

std::string MetricInfo::format(double value) const {
  if (unit == Unit::count) return fmt::format("{:.0f}", value);
  if (unit == Unit::share) return fmt::format("{:.1f}%", 100 * value);
  if (unit == Unit::ratio) return fmt::format("{:.3f}", value);
  if (value == 0) return "0";
  if (value >= 1000) return fmt::format("{:.2f} s", value / 1000);
  return fmt::format("{:.{}f} ms", value, value < 1 ? 2 : value < 10 ? 1 : 0);
}

Spread Spread::of(std::span<const Figures> runs) {
  Spread spread{.runs = runs.size()};
  for (const MetricInfo& info : all_metrics()) {
    std::vector<double> values;
    values.reserve(runs.size());
    for (const Figures& run : runs) values.push_back(run[info.metric]);
    std::ranges::sort(values);
    spread.median[info.metric] = values.at(values.size() / 2);
    spread.least[info.metric] = values.front();
    spread.most[info.metric] = values.back();
  }
  for (const Figures& run : runs) spread.runs_ending_stale += run[Metric::stale_at_end] > 0 ? 1U : 0U;
  return spread;
}

std::string Spread::format(Metric metric) const {
  const MetricInfo& info = info_of(metric);
  const std::string low = info.format(least[metric]);
  const std::string high = info.format(most[metric]);
  return low == high ? low : fmt::format("{} ({}-{})", info.format(median[metric]), low, high);
}

}  // namespace freshet::lab
