#include "monitor/journal.h"

#include <algorithm>
#include <utility>

namespace freshet::monitor {

void Journal::became(follower::Role role, std::string_view failure) {
  const std::lock_guard lock(mutex_);
  follower_state_ = {role, std::string(failure)};
}

void Journal::change_rules(const rules::Rules& before, const rules::Rules& after) {
  std::map<std::string_view, const RuleCounts*> by_name;
  for (std::size_t rule = 0; rule < before.size(); ++rule) by_name[before[rule].name] = &by_rule_[rule];
  std::vector<RuleCounts> counts(after.size());
  for (std::size_t rule = 0; rule < after.size(); ++rule) {
    const auto known = by_name.find(after[rule].name);
    if (known == by_name.end()) continue;
    counts[rule].dropped_keys = known->second->dropped_keys.load();
    counts[rule].sweeps = known->second->sweeps.load();
  }
  by_rule_.swap(counts);
  batches_.clear();
}

FollowerState Journal::follower_state() const {
  const std::lock_guard lock(mutex_);
  return follower_state_;
}

void Journal::dropped(std::size_t rule, std::size_t keys, bool sweeps) {
  by_rule_[rule].dropped_keys += keys;
  if (sweeps) ++by_rule_[rule].sweeps;
}

void Journal::applied(std::span<const model::Entry> entries, model::Offset replayed, rules::InvalidationTrace trace) {
  using Seconds = std::chrono::duration<double>;
  const WallTime time = std::chrono::system_clock::now();
  const auto is_relink = [](const model::Change& change) { return change.kind == model::Change::Kind::relink; };
  for (const model::Entry& entry : entries) {
    if (std::ranges::all_of(entry.changes, is_relink) || entry.commit < replayed || entry.time == Micros(0)) continue;
    // The database's clock may be ahead of this one.
    commit_to_delete_.Observe(std::max(0.0, (Seconds(time.time_since_epoch()) - Seconds(entry.time)).count()));
  }
  if (trace.steps().empty()) return;
  const Bulk bulk{.entries = trace.steps().size(), .bytes = trace.weight()};
  batches_.add({time, std::move(trace)}, bulk);
}

void Journal::purging(const follower::Reason& reason, const std::set<model::Purge>& purges) {
  constexpr std::size_t kSetNode = sizeof(model::Purge) + 32;
  ++by_cause_.at(static_cast<std::size_t>(reason.cause));
  // One that comes over and over, as from a cascade in MySQL, must not push the others out.
  const auto earlier =
      purges_.take([&](const PurgeRecord& record) { return record.reason == reason && record.purges == purges; });
  std::size_t bytes = sizeof(PurgeRecord) + reason.text.size();
  for (const auto& [key, pattern] : purges)
    bytes += kSetNode + key.size() + pattern.prefix.size() + pattern.rest.size();
  purges_.add({std::chrono::system_clock::now(), reason, purges, earlier ? earlier->times + 1 : 1},
              {.entries = 1, .bytes = bytes});
}

}  // namespace freshet::monitor
