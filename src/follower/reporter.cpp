#include "follower/reporter.h"

#include <algorithm>

#include "rules/mapping/binding.h"
#include "rules/mapping/outline.h"

namespace freshet::follower {
namespace {

// Readers fetch the watermark often.
constexpr std::size_t kMostFailuresReported = 3;
constexpr std::size_t kLongestErrorReported = 200;
constexpr Duration kFailureReportedFor = std::chrono::minutes(1);

Cause cause_of(model::Change::Kind kind) {
  if (kind == model::Change::Kind::truncate) return Cause::truncate;
  return kind == model::Change::Kind::overflow ? Cause::overflow : Cause::unlogged;
}

}  // namespace

void Reporter::tell_what_is_followed() {
  const std::pair present(watch_.mapper().schema(), watch_.revision());
  if (observer_ == nullptr || std::exchange(told_, present) == present) return;
  std::vector<Followed> all;
  all.reserve(watch_.rules().size());
  for (const rules::Rule& rule : watch_.rules()) {
    Followed followed{.name = rule.name};
    for (const db::Dependency& entry : dependencies(watch_.rules(), present.first->derivations, all.size()))
      followed.tables.push_back({entry.table, why_wide(rule, entry)});
    if (rule.shape) {
      followed.sql = rule.shape->sql.text();
      if (const auto& tracking = watch_.manifest().memo.shapes.at(rule.name).tracking)
        followed.incarnation = tracking->incarnation;
    }
    all.push_back(std::move(followed));
  }
  observer_->follows(std::move(all));
}

void Reporter::applied(std::span<const model::Entry> entries, rules::InvalidationBatch& invalidations) {
  for (const auto& [rule, error] : invalidations.lookup_errors) {
    if (error.empty() || rule >= rules_.size()) {
      failing_.erase(rule);
    } else {
      failing_[rule] = {error.substr(0, kLongestErrorReported), clock_.now()};
    }
  }
  if (observer_ == nullptr) return;
  for (const auto& [change, swept] : invalidations.trace->wholesale()) {
    std::set<model::Purge> purges;
    for (const std::size_t rule : swept) purges.insert({rules_[rule].key.text(), watch_.mapper().pattern(rule)});
    observer_->purging({cause_of(change.first), change.second}, purges);
  }
  observer_->applied(entries, replayed_, std::move(*invalidations.trace));
}

model::LeaderReport Reporter::report(const WholeSweeps& sweeps, bool lacks_shards) {
  tell_what_is_followed();
  if (observer_ != nullptr) observer_->sweeping(sweeps, lacks_shards);
  model::LeaderReport report;
  for (std::size_t rule = 0; !sweeps.empty() && rule < rules_.size(); ++rule) {
    const auto sweep = sweeps.find(watch_.mapper().pattern(rule));
    if (sweep == sweeps.end()) continue;
    if (!report.purging) report.purging = {.first = rules_[rule].name, .percent = 99};
    ++report.purging->rules;
    report.purging->percent = std::min(report.purging->percent, static_cast<std::uint64_t>(100 * sweep->second));
  }
  std::erase_if(failing_, [this](const auto& entry) { return clock_.now() > entry.second.time + kFailureReportedFor; });
  for (const auto& [rule, failure] : failing_) {
    // The manifest has the error of a `via` that no longer fits the schema.
    const bool is_known = watch_.manifest().misfits.contains(rules_[rule].definition);
    if (!is_known && report.failing_lookups.size() < kMostFailuresReported)
      report.failing_lookups[rules_[rule].name] = failure.error;
  }
  return report;
}

}  // namespace freshet::follower
