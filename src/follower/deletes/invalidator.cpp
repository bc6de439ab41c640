#include "follower/deletes/invalidator.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/log.h"
#include "base/text.h"

namespace freshet::follower {

using namespace std::chrono_literals;

Invalidator::Invalidator(const rules::Rules& rules, model::Store& store, KeyIndex& index, const Clock& clock,
                         std::uint32_t sweep_rate, Dropped dropped, Observer* observer)
    : rules_(rules),
      store_(store),
      index_(index),
      clock_(clock),
      dropped_(std::move(dropped)),
      observer_(observer),
      recorder_(store, clock, rules::longest_fill_without_load(rules)),
      groups_(store, index),
      sweeper_(store, clock, sweep_rate, nullptr, &index),
      delayed_deletes_(store, groups_, sweeper_, clock) {}

bool Invalidator::drop(std::map<std::size_t, rules::Drop>& drops, const rules::Mapper& mapper,
                       const model::Position& begun, bool wait) {
  constexpr std::size_t kManyKeys = 1000;
  std::erase_if(drops, [](const auto& entry) { return entry.second.keys.empty() && entry.second.patterns.empty(); });
  if (drops.empty()) return false;
  std::vector<std::string> keys;
  GroupsByRule groups;
  bool has_patterns = false;
  for (auto& [rule, drop] : drops) {
    std::ranges::sort(drop.keys);
    drop.keys.erase(std::ranges::unique(drop.keys).begin(), drop.keys.end());
    keys.insert(keys.end(), drop.keys.begin(), drop.keys.end());
    if (!rules_[rule].load) recorder_.add(mapper.pattern(rule), drop.keys, drop.patterns);
    has_patterns = has_patterns || !drop.patterns.empty();
    groups[rule] = {mapper.pattern(rule), std::move(drop.patterns)};
  }
  recorder_.record();
  // Whoever hears of dropped keys may look at them.
  const bool overlaps = !wait && !dropped_ && !has_patterns;
  if (!keys.empty()) overlaps ? store_.begin_invalidating(keys, begun) : store_.invalidate(keys, begun);
  const GroupDeleter::Outcome outcome = groups_.drop(groups, keys.empty() ? std::optional(begun) : std::nullopt);
  sweeper_.sweep(outcome.left);
  for (const auto& [rule, drop] : std::exchange(drops, {})) queue_rest(rule, drop, groups[rule], outcome);
  return overlaps && keys.size() >= kManyKeys;
}

void Invalidator::queue_rest(std::size_t rule, const rules::Drop& drop, const Groups& groups,
                             const GroupDeleter::Outcome& outcome) {
  if (dropped_) dropped_(rule, drop.keys);
  const bool sweeps = !groups.patterns.empty() && outcome.left.by_rule().contains(groups.whole);
  const auto grouped = outcome.keys.find(rule);
  if (observer_ != nullptr)
    observer_->dropped(rule, drop.keys.size() + (grouped == outcome.keys.end() ? 0 : grouped->second), sweeps);
  if (!groups.patterns.empty() && !drop.unsure.empty()) explain_sweep(rule, drop.unsure);
  if (const Millis delay = rules_[rule].delete_again; delay > 0ms) delayed_deletes_.add(delay, rule, drop.keys, groups);
}

void Invalidator::trace_cascades(rules::InvalidationBatch& invalidations, const rules::Mapper& mapper,
                                 const model::Position& begun) {
  if (invalidations.cascaded.empty() && invalidations.relinked.empty()) return;
  for (const model::Ancestor ancestor : invalidations.relinked) index_.relink(ancestor);
  bool any_stale = false;
  for (const auto& [rule, cascaded] : invalidations.cascaded) {
    index_.relink(rule, cascaded.moved);
    if (cascaded.stale.patterns.empty()) continue;
    any_stale = true;
    // Nobody knows the parents of a key that has yet to be written.
    if (!rules_[rule].load) recorder_.add(mapper.pattern(rule), {}, cascaded.stale.patterns);
  }
  if (!any_stale) return;
  recorder_.record();
  store_.invalidate({}, begun);
  index_.catch_up();

  for (auto& [rule, cascaded] : invalidations.cascaded) {
    if (cascaded.stale.patterns.empty()) continue;
    const Cascade cascade{
        {mapper.pattern(rule), std::move(cascaded.stale.patterns)}, clock_.now(), cascaded.parentless};
    Ancestry* ancestry = index_.ancestry(rule, cascade.groups.whole);
    const auto keys = ancestry == nullptr ? std::nullopt : ancestry->take_unknown(kLargestCascade);
    rules::Drop& drop = invalidations.drops[rule];
    if (!keys) {
      drop.patterns.insert(cascade.groups.patterns.begin(), cascade.groups.patterns.end());
      drop.unsure = "a foreign key's cascade changed its rows, and its keys' parents are not known";
      continue;
    }
    std::ranges::move(names_matching(*keys, cascade.groups), std::back_inserter(drop.keys));
    if (const Millis delay = rules_[rule].delete_again; delay > 0ms) delayed_deletes_.add(delay, rule, cascade);
  }
}

void Invalidator::explain_sweep(std::size_t rule, const std::string& reason) {
  auto& [last_reason, last_time] = explained_[rule];
  const Instant time = clock_.now();
  if (!last_reason.empty() && time < last_time + (reason == last_reason ? 60s : 1s)) return;
  log::info("sweeping {} because {}", quoted(rules_[rule].name), reason);
  last_reason = reason;
  last_time = time;
}

void Invalidator::begin(const std::optional<model::Watermark>& earlier, const Purges& purges) {
  if (earlier && earlier->recorded >= recorded()) return purge(purges);
  recorder_.add_everything(!earlier);
  recorder_.record();
  queue(purges);
}

void Invalidator::purge(const Purges& purges) {
  for (const auto& [reason, list] : purges) {
    for (const model::Purge& purge : list) recorder_.add(purge.pattern, {}, {purge.pattern});
  }
  recorder_.record();
  queue(purges);
}

void Invalidator::sweep(const model::SweepList& patterns) {
  for (const auto& [whole, parts] : patterns.by_rule()) recorder_.add(whole, {}, parts);
  recorder_.record();
  sweeper_.sweep(patterns);
}

void Invalidator::queue(const Purges& purges) {
  constexpr std::size_t kMostNamed = 10;
  for (const auto& [reason, list] : purges) {
    // A config with only cached functions has no key to purge.
    if (list.empty()) continue;
    std::set<std::string> keys;
    for (const model::Purge& purge : list) {
      sweeper_.purge(purge);
      keys.insert(quoted(purge.key_template));
    }
    const std::string subject =
        keys.size() > kMostNamed ? counted(keys.size(), "rule") : join({keys.begin(), keys.end()}, ", ");
    log::info("purging {} because {}", subject, reason.text);
    if (observer_ != nullptr) observer_->purging(reason, list);
  }
}

void Invalidator::step() {
  recorder_.maintain();
  delayed_deletes_.step();
  index_.forget_suspects_before(delayed_deletes_.first_cascade().value_or(clock_.now()));
  sweeper_.step();
}

Instant Invalidator::due() const {
  return std::min(delayed_deletes_.due().value_or(Instant::max()), sweeper_.due().value_or(Instant::max()));
}

}  // namespace freshet::follower
