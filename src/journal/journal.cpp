#include "journal/journal.h"

#include <algorithm>

namespace freshet::journal {
namespace {

/// What a batch takes beside its trace: its other members, its place in the ring, and malloc's share of six blocks. For
/// a commit of one row that is a third of the whole.
constexpr std::size_t kBytesAroundATrace = sizeof(AppliedBatch) - sizeof(rules::InvalidationTrace) + 48 + 96;

}  // namespace

void Journal::became(follower::Role role, std::string_view failure) {
  const std::lock_guard lock(mutex_);
  follower_state_ = {role, std::string(failure)};
  if (role != follower::Role::leader) return;
  // Another process may have led since the last term, or a part of the log been lost.
  led_since_ = wall_time();
  if (!first_led_) first_led_ = led_since_;
}

void Journal::change_rules(std::shared_ptr<const rules::Rules> rules) {
  const std::lock_guard lock(mutex_);
  rules_ = std::move(rules);
}

void Journal::follows(std::vector<follower::Followed> rules) {
  const std::lock_guard lock(mutex_);
  counts_.follow(rules);
  auto shapes = std::make_shared<TrackedShapes>();
  incarnations_.clear();
  for (follower::Followed& rule : rules) {
    incarnations_.push_back(rule.incarnation);
    if (rule.incarnation.empty()) continue;
    const auto known = shapes_->find(rule.incarnation);
    shapes->emplace(rule.incarnation, TrackedShape{std::move(rule.name), std::move(rule.sql),
                                                   known == shapes_->end() ? wall_time() : known->second.since});
  }
  shapes_ = std::move(shapes);
}

void Journal::dropped(std::size_t rule, std::size_t keys, bool sweeps) {
  const std::lock_guard lock(mutex_);
  counts_.add_keys(rule, keys, sweeps);
}

void Journal::applied(std::span<const model::Entry> entries, model::Offset replayed, rules::InvalidationTrace trace) {
  using Seconds = std::chrono::duration<double>;
  const WallTime time = wall_time();
  const auto is_relink = [](const model::Change& change) { return change.kind == model::Change::Kind::relink; };
  for (const model::Entry& entry : entries) {
    if (std::ranges::all_of(entry.changes, is_relink) || entry.commit < replayed || entry.time == Micros(0)) continue;
    // The database's clock may be ahead of this one.
    commit_to_delete_.Observe(std::max(0.0, (Seconds(time.time_since_epoch()) - Seconds(entry.time)).count()));
  }
  if (trace.steps().empty() && trace.unnamed().empty()) return;

  trace.shrink();
  const Bulk bulk{.entries = trace.steps().size(), .bytes = kBytesAroundATrace + trace.weight()};
  const std::lock_guard lock(mutex_);
  AppliedBatch batch{time, rules_, std::move(trace)};
  for (const rules::InvalidationTrace::Step& step : batch.trace.steps()) counts_.add(step.from, 1);
  for (const auto& [from, keys] : batch.trace.unnamed()) {
    counts_.add(from, keys);
    if (from.rule >= rules_->size()) batch.incarnations[from.rule] = incarnations_[from.rule];
  }
  if (const auto gone = batches_.add(std::move(batch), bulk)) forgotten_until_ = gone->time;
}

std::shared_ptr<const rules::Rules> Journal::rules() const {
  const std::lock_guard lock(mutex_);
  return rules_;
}

FollowerState Journal::follower_state() const {
  const std::lock_guard lock(mutex_);
  return follower_state_;
}

std::pair<WallTime, WallTime> Journal::terms() const {
  const std::lock_guard lock(mutex_);
  return {first_led_.value_or(led_since_), led_since_};
}

RuleDrops Journal::drops_of(std::span<const std::string> names) const {
  const std::lock_guard lock(mutex_);
  return counts_.of(names);
}

Memory Journal::memory(std::size_t most_batches) const {
  const std::lock_guard lock(mutex_);
  return {batches_.newest(most_batches), shapes_, std::max(led_since_, forgotten_until_),
          forgotten_until_ > led_since_};
}

}  // namespace freshet::journal
