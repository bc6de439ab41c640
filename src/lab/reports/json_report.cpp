#include <cmath>
#include <nlohmann/json.hpp>

#include "lab/reports/advice.h"
#include "lab/reports/reports.h"

namespace freshet::lab {
namespace {

using Document = nlohmann::ordered_json;

Document json_number(const MetricInfo& info, double value) {
  if (info.unit == MetricInfo::Unit::count) return std::llround(value);
  return std::round(value * 10'000) / 10'000;
}

void add_figures(Document& row, const Figures& figures) {
  for (const MetricInfo& info : all_metrics()) row[std::string(info.field)] = json_number(info, figures[info.metric]);
}

Document load_row(const LoadResult& result) {
  Document row{{"workload", result.workload->name}, {"strategy", result.strategy->name}};
  add_figures(row, result.spread.median);
  row["runs"] = result.spread.runs;
  row["runs_ending_stale"] = result.spread.runs_ending_stale;
  add_figures(row["min"], result.spread.least);
  add_figures(row["max"], result.spread.most);
  return row;
}

Document race_names(const std::vector<const Race*>& races) {
  Document names = Document::array();
  for (const Race* race : races) names.push_back(race->name);
  return names;
}

Document advice_object(const Advice& advice) {
  const Candidate best = advice.candidates.empty() ? Candidate() : advice.candidates.front();
  return {{"bound_ms", advice.bound.count()},
          {"strategy", best.strategy != nullptr ? Document(best.strategy->name) : Document()},
          {"broken_by", race_names(best.broken_by)},
          {"lags_in", race_names(best.lags_in)},
          {"untried", race_names(best.untried)}};
}

}  // namespace

std::string json_report(const Results& results) {
  Document report;
  for (const char* list : {"races", "load", "ttl_sweep", "skipped"}) report[list] = Document::array();
  for (const auto& [race, strategy, timeline] : results.races) {
    report["races"].push_back(
        {{"race", race->name}, {"strategy", strategy->name}, {"outcome", name_of(timeline.outcome)}});
  }
  for (const LoadResult& result : results.load) report["load"].push_back(load_row(result));
  for (const SweepResult& result : results.sweep) {
    Document row{{"strategy", result.strategy->name}, {"ttl_ms", result.ttl.count()}};
    add_figures(row, result.figures);
    report["ttl_sweep"].push_back(std::move(row));
  }
  for (const Skipped& skipped : results.skipped) {
    report["skipped"].push_back({{"name", skipped.name}, {"reason", skipped.reason}});
  }
  if (const std::optional<Advice> advice = advise(results)) report["max_staleness"] = advice_object(*advice);
  return report.dump(-1, ' ', false, Document::error_handler_t::replace) + "\n";
}

}  // namespace freshet::lab
