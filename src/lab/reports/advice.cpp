#include "lab/reports/advice.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace freshet::lab {
namespace {

std::optional<Candidate> weigh_load(const Results& results, const StrategyInfo* strategy, Millis bound) {
  Candidate candidate{.strategy = strategy};
  double workloads = 0;
  // What a fight over one row costs says little about an application.
  const bool only_one_row = std::ranges::all_of(results.load, &Workload::has_one_row, &LoadResult::workload);
  for (const LoadResult& row : results.load) {
    if (row.strategy != strategy) continue;
    if (row.spread.runs_ending_stale > 0 && results.plan.settings.ttl > bound) return std::nullopt;
    candidate.longest_staleness = std::max(candidate.longest_staleness, row.spread.most[Metric::longest_staleness]);
    if (row.workload->has_one_row() && !only_one_row) continue;
    candidate.cost += row.spread.median[Metric::queries_per_operation];
    ++workloads;
  }
  if (workloads == 0 || candidate.longest_staleness > static_cast<double>(bound.count())) return std::nullopt;
  candidate.cost /= workloads;
  return candidate;
}

void weigh_races(const Results& results, Millis bound, Candidate& candidate) {
  for (const Race& race : all_races()) {
    const auto result = std::ranges::find_if(
        results.races, [&](const RaceResult& row) { return row.race == &race && row.strategy == candidate.strategy; });
    const Outcome outcome = result == results.races.end() ? Outcome::not_applicable : result->timeline.outcome;
    if (outcome == Outcome::not_applicable) candidate.untried.push_back(&race);
    // A short TTL counts from the late store, so it does not bound the delay before that.
    const bool outlasts = outcome == Outcome::stale_until_ttl && results.plan.settings.ttl > bound;
    if (outlasts || outcome == Outcome::write_lost) {
      candidate.broken_by.push_back(&race);
    } else if (outcome == Outcome::stale_briefly || outcome == Outcome::stale_until_ttl) {
      candidate.lags_in.push_back(&race);
    }
  }
}

std::string list_of(const std::vector<const Race*>& races) {
  std::vector<std::string> names;
  names.reserve(races.size());
  for (const Race* race : races) names.emplace_back(race->name);
  return join(names, ", ");
}

std::string name_with_figures(const Candidate& candidate) {
  return fmt::format("{}, with {:.3f} database queries per operation and a longest staleness of {}",
                     candidate.strategy->name, candidate.cost,
                     info_of(Metric::longest_staleness).format(candidate.longest_staleness));
}

}  // namespace

std::optional<Advice> advise(const Results& results) {
  if (!results.plan.max_staleness) return std::nullopt;
  Advice advice{.bound = *results.plan.max_staleness, .measured = !results.load.empty()};
  for (const StrategyInfo* strategy : results.plan.strategies) {
    if (std::optional<Candidate> candidate = weigh_load(results, strategy, advice.bound)) {
      weigh_races(results, advice.bound, *candidate);
      advice.candidates.push_back(std::move(*candidate));
    }
  }
  // Ties go by the catalog's order, in which the simpler strategies come first.
  std::ranges::sort(advice.candidates, {}, [](const Candidate& one) { return std::pair(one.cost, one.strategy); });
  // Short runs cannot tell closer costs apart.
  constexpr double kAsCheap = 1.15;
  if (!advice.candidates.empty()) {
    const auto first = advice.candidates.begin();
    const auto dearer = std::ranges::upper_bound(advice.candidates, first->cost * kAsCheap, {}, &Candidate::cost);
    std::ranges::sort(first, dearer, {},
                      [](const Candidate& one) { return std::pair(one.broken_by.size(), one.strategy); });
  }
  return advice;
}

std::vector<std::string> Advice::paragraphs() const {
  const std::string limit = format_duration(bound);
  if (!measured) return {fmt::format("No workload was run, so nothing is known to stay within {}.", limit)};
  if (candidates.empty()) return {fmt::format("No strategy that was run stayed within {} under load.", limit)};
  const Candidate& best = candidates.front();
  std::vector<std::string> text{
      fmt::format("The cheapest strategy that stayed within {} under load is {}.", limit, name_with_figures(best))};
  if (!best.broken_by.empty()) text.push_back(fmt::format("These races still break it: {}.", list_of(best.broken_by)));
  if (!best.lags_in.empty()) {
    text.push_back(
        fmt::format("These break it if what they hold up takes longer than {}: {}.", limit, list_of(best.lags_in)));
  }
  if (!best.untried.empty()) text.push_back(fmt::format("These races were not run: {}.", list_of(best.untried)));
  if (best.broken_by.empty() && best.lags_in.empty() && best.untried.empty()) text.emplace_back("No race breaks it.");
  const auto safe = std::ranges::find_if(candidates, [](const Candidate& one) { return one.broken_by.empty(); });
  if (safe != candidates.begin() && safe != candidates.end()) {
    text.push_back(
        fmt::format("The cheapest that also recovered from every race that was run is {}.", name_with_figures(*safe)));
  }
  return text;
}

}  // namespace freshet::lab
