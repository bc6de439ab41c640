#include <fmt/core.h>

#include <algorithm>

#include "base/columns.h"
#include "base/text.h"
#include "lab/reports/advice.h"
#include "lab/reports/reports.h"

namespace freshet::lab {
namespace {

std::string aligned(const std::vector<Cells>& rows, std::size_t first_number = SIZE_MAX) {
  return in_columns(rows, {.indent = "  ", .first_number = first_number});
}

/// Adds a heading to the rows, broken after `separator` as often as they allow, and resting on the last.
void add_heading(std::vector<Cells>& rows, std::string_view heading, char separator) {
  for (std::size_t row = rows.size(); row-- > 0;) {
    const std::size_t cut = row == 0 || heading.size() < 2 ? 0 : heading.rfind(separator, heading.size() - 2) + 1;
    rows[row].emplace_back(trim(heading.substr(cut)));
    heading = heading.substr(0, cut);
  }
}

std::string race_table(const Results& results) {
  constexpr std::array<std::string_view, 5> kShort{"fresh", "briefly", "TTL", "LOST", "-"};
  const LabPlan& plan = results.plan;
  std::vector<Cells> rows{{""}, {""}, {""}};
  for (const Race* race : plan.races) add_heading(rows, race->name, '-');
  for (std::size_t strategy = 0; strategy < plan.strategies.size(); ++strategy) {
    Cells& row = rows.emplace_back(Cells{std::string(plan.strategies[strategy]->name)});
    for (std::size_t race = 0; race < plan.races.size(); ++race) {
      row.emplace_back(kShort.at(static_cast<std::size_t>(results.timeline(race, strategy).outcome)));
    }
  }
  std::vector<Cells> legend;
  for (std::size_t index = 0; index < kShort.size(); ++index) {
    const auto outcome = static_cast<Outcome>(index);
    if (std::ranges::none_of(results.races, [outcome](const auto& row) { return row.timeline.outcome == outcome; }))
      continue;
    legend.push_back({std::string(kShort.at(index)), std::string(meaning_of(outcome))});
  }
  return fmt::format("\nRaces\n\n{}\n{}  For the steps of one: freshet lab --explain RACE STRATEGY\n", aligned(rows),
                     aligned(legend));
}

std::string metric_table(const std::vector<LoadResult>& load, std::initializer_list<Metric> with_spread,
                         std::initializer_list<Metric> medians) {
  std::vector<Cells> rows{{""}, {""}};
  for (const auto& metrics : {with_spread, medians}) {
    for (const Metric metric : metrics) add_heading(rows, info_of(metric).label, ' ');
  }
  for (const LoadResult& result : load) {
    Cells& row = rows.emplace_back(Cells{std::string(result.strategy->name)});
    for (const Metric metric : with_spread) row.push_back(result.spread.format(metric));
    for (const Metric metric : medians) row.push_back(info_of(metric).format(result.spread.median[metric]));
  }
  return aligned(rows, 1);
}

std::string workload_heading(const Workload& workload, const LoadSettings& settings) {
  return fmt::format("\n{}\n  {}\n  {}\n\n", workload.name, workload.summary, describe_settings(workload, settings));
}

std::string load_tables(const std::vector<LoadResult>& load) {
  using enum Metric;
  return metric_table(load, {mismatches, stale_reads, stale_at_end, longest_staleness},
                      {checks, reads, p99_staleness}) +
         "\n" +
         metric_table(
             load, {},
             {hit_rate, database_queries, queries_per_operation, read_p50, read_p99, write_p50, write_p99, elapsed});
}

std::string sweep_table(const std::vector<SweepResult>& sweep) {
  std::vector<Cells> rows{{"", ""}, {"", "TTL"}};
  for (const Metric metric : kSweepMetrics) add_heading(rows, info_of(metric).label, ' ');
  for (const SweepResult& result : sweep) {
    Cells& row = rows.emplace_back(Cells{std::string(result.strategy->name), format_duration(result.ttl)});
    for (const Metric metric : kSweepMetrics) row.push_back(info_of(metric).format(result.figures[metric]));
  }
  return aligned(rows, 1);
}

std::string skipped_lines(const Results& results) {
  std::string text = results.skipped.empty() ? "" : "\n";
  for (const Skipped& skipped : results.skipped)
    text += fmt::format("Skipped {}: {}\n", skipped.name, one_line(skipped.reason));
  return text;
}

}  // namespace

std::string describe_settings(const Workload& workload, const LoadSettings& settings) {
  std::string text = counted(settings.threads, "thread");
  if (workload.has_one_row()) {
    text += fmt::format(" of {}", counted(settings.writes, "write"));
    if (workload.shape == Workload::Shape::with_readers) text += ", " + counted(settings.readers, "reader");
  } else {
    text += fmt::format(", {}, {:g}% writes", counted(settings.keys, "key"), 100 * settings.write_share);
  }
  if (settings.reader_pause > Millis(0)) text += ", loads pausing up to " + format_duration(settings.reader_pause);
  text += ", second delete after " + format_duration(settings.delay);
  if (workload.shape == Workload::Shape::ttl_sweep) return text + ".";
  return fmt::format("{}, TTL {}. The median of {}, and the range.", text, format_duration(settings.ttl),
                     counted(settings.runs, "run"));
}

std::string text_report(const Results& results) {
  std::string text = fmt::format("On {}\n", one_line(results.servers));
  if (!results.races.empty()) text += race_table(results);
  for (const Workload* workload : results.plan.workloads) {
    const std::vector<LoadResult> load = results.load_of(workload);
    const bool swept = results.has_sweep_of(*workload);
    if (!swept && load.empty()) continue;
    text +=
        workload_heading(*workload, results.plan.settings) + (swept ? sweep_table(results.sweep) : load_tables(load));
  }
  text += skipped_lines(results);
  if (const std::optional<Advice> advice = advise(results)) text += "\n" + join(advice->paragraphs(), "\n") + "\n";
  return text;
}

std::string explanation(const Results& results) {
  const auto& [race, strategy, timeline] = results.races.at(0);
  const std::string heading =
      fmt::format("{}: {}\n{}: {}\n", race->name, race->summary, strategy->name, strategy->summary);
  if (timeline.steps.empty()) return heading + skipped_lines(results);
  const bool replicated = race->needs == Race::Needs::replica;
  std::vector<Cells> rows{{"", "", "Redis", "database", replicated ? "replica" : ""}};
  for (const Step& step : timeline.steps) {
    rows.push_back({std::to_string(rows.size()), step.actor.empty() ? step.action : step.actor + " " + step.action,
                    step.after.redis_text(), std::to_string(step.after.database),
                    step.after.replica ? std::to_string(*step.after.replica) : "", step.stale ? "<- stale" : ""});
  }
  return fmt::format("{}\n{}\n{}: {}\n", heading, aligned(rows), name_of(timeline.outcome),
                     meaning_of(timeline.outcome));
}

}  // namespace freshet::lab
