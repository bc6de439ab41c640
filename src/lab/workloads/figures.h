#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace freshet::lab {

/// What one run of a workload measures.
enum class Metric {
  checks,
  mismatches,
  reads,
  writes,
  stale_reads,
  stale_at_end,
  longest_staleness,
  p99_staleness,
  hit_rate,
  database_queries,
  queries_per_operation,
  read_p50,
  read_p99,
  write_p50,
  write_p99,
  elapsed,
};

struct MetricInfo {
  enum class Unit { count, millis, share, ratio };

  Metric metric;
  std::string_view field;  ///< In the JSON.
  std::string_view label;
  Unit unit;

  /// For people.
  std::string format(double value) const;
};

inline constexpr std::size_t kMetrics = static_cast<std::size_t>(Metric::elapsed) + 1;

std::span<const MetricInfo> all_metrics();

inline const MetricInfo& info_of(Metric metric) {
  return all_metrics()[static_cast<std::size_t>(metric)];
}

/// A number for each Metric.
class Figures {
 public:
  double& operator[](Metric metric) { return values_.at(static_cast<std::size_t>(metric)); }
  double operator[](Metric metric) const { return values_.at(static_cast<std::size_t>(metric)); }

 private:
  std::array<double, kMetrics> values_{};
};

/// Of several runs, metric by metric.
struct Spread {
  /// There must be a run. Of an even number, the median is the higher of the middle two, so a count stays whole.
  static Spread of(std::span<const Figures> runs);

  /// "12 (9-15)", or "12" if all runs agree.
  std::string format(Metric metric) const;

  Figures median;
  Figures least;
  Figures most;
  std::size_t runs = 0;
  std::size_t runs_ending_stale = 0;
};

}  // namespace freshet::lab
