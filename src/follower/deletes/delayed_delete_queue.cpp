#include "follower/deletes/delayed_delete_queue.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/text.h"

namespace freshet::follower {
namespace {

constexpr int kSlotsInADelay = 32;
constexpr Millis kLongestDelayToAwait{1000};

std::size_t weight_of_patterns(const Groups& groups) {
  constexpr std::size_t kBytesOfANode = 48;
  std::size_t weight = 0;
  for (const model::KeyPattern& pattern : groups.patterns)
    weight += kBytesOfANode + sizeof(pattern) + pattern.prefix.size() + pattern.rest.size();
  return weight;
}

void add_groups(Groups& groups, const Groups& more) {
  groups.whole = more.whole;
  groups.patterns.insert(more.patterns.begin(), more.patterns.end());
}

}  // namespace

DelayedDeleteQueue::DelayedDeleteQueue(model::Store& store, GroupDeleter& groups, Sweeper& sweeper, const Clock& clock,
                                       std::size_t capacity)
    : store_(store), groups_(groups), sweeper_(sweeper), clock_(clock), capacity_(capacity) {}

DelayedDeleteQueue::Slot& DelayedDeleteQueue::slot_for(Millis delay) {
  const Instant earliest = clock_.now() + delay;
  std::deque<Slot>& queue = by_delay_[delay];
  if (queue.empty() || queue.back().due < earliest) {
    queue.push_back({.ticket = ++queued_, .due = earliest + Duration(delay) / kSlotsInADelay});
  }
  return queue.back();
}

bool DelayedDeleteQueue::reserve(Slot& slot, const model::KeyPattern& whole, std::size_t weight) {
  if (weight_ + weight > capacity_) {
    if (!overflowing_) {
      log::warning("over {} of keys wait for delete_again, so their rules will be swept instead",
                   format_bytes(capacity_));
    }
    overflowing_ = true;
    slot.patterns.merge(whole);
    return false;
  }
  weight_ += weight;
  slot.weight += weight;
  return true;
}

void DelayedDeleteQueue::add(Millis delay, std::size_t rule, std::span<const std::string> keys, const Groups& groups) {
  Slot& slot = slot_for(delay);
  std::size_t weight = weight_of_patterns(groups);
  for (const std::string& key : keys) weight += sizeof(std::uint32_t) + key.size();
  if (!reserve(slot, groups.whole, weight)) return;
  if (!groups.patterns.empty()) add_groups(slot.groups[rule], groups);
  for (const std::string& key : keys) {
    slot.keys += key;
    slot.key_sizes.push_back(static_cast<std::uint32_t>(key.size()));
  }
}

void DelayedDeleteQueue::add(Millis delay, std::size_t rule, const Cascade& cascade) {
  Slot& slot = slot_for(delay);
  if (!reserve(slot, cascade.groups.whole, weight_of_patterns(cascade.groups))) return;
  Cascade& waiting = slot.cascades.try_emplace(rule, Cascade{.time = cascade.time}).first->second;
  add_groups(waiting.groups, cascade.groups);
  waiting.parentless = waiting.parentless && cascade.parentless;
}

bool DelayedDeleteQueue::is_crowded() const {
  // The rest is for the batch that comes next.
  const std::size_t crowd = capacity_ / 4 * 3;
  if (weight_ <= crowd) return false;
  std::size_t due_soon = 0;
  for (const auto& [delay, queue] : by_delay_) {
    if (delay > kLongestDelayToAwait) break;
    for (const Slot& slot : queue) due_soon += slot.weight;
  }
  return due_soon > crowd;
}

std::optional<Instant> DelayedDeleteQueue::first_cascade() const {
  std::optional<Instant> first;
  for (const auto& [delay, queue] : by_delay_) {
    const auto slot = std::ranges::find_if(queue, [](const Slot& one) { return !one.cascades.empty(); });
    if (slot == queue.end()) continue;
    for (const auto& [rule, cascade] : slot->cascades) first = std::min(first.value_or(Instant::max()), cascade.time);
  }
  return first;
}

model::SweepList DelayedDeleteQueue::drop_groups(const Slot& slot) {
  model::SweepList left = slot.patterns;
  left.add(groups_.drop(slot.groups, std::nullopt).left);
  for (const auto& [rule, cascade] : slot.cascades) left.add(groups_.drop_suspects(rule, cascade));
  return left;
}

void DelayedDeleteQueue::drop_keys(const Slot& slot) {
  constexpr std::size_t kMostAtOnce = 16'384;
  std::vector<std::string> keys;
  std::string_view rest = slot.keys;
  for (const std::uint32_t size : slot.key_sizes) {
    keys.emplace_back(rest.substr(0, size));
    rest.remove_prefix(size);
    if (keys.size() == kMostAtOnce) store_.invalidate(std::exchange(keys, {}), std::nullopt);
  }
  if (!keys.empty()) store_.invalidate(keys, std::nullopt);
}

std::optional<Instant> DelayedDeleteQueue::due() const {
  std::optional<Instant> first;
  for (const auto& [delay, queue] : by_delay_) first = std::min(first.value_or(Instant::max()), queue.front().due);
  return first;
}

void DelayedDeleteQueue::step() {
  const Instant time = clock_.now();
  sweeping_.erase(sweeping_.begin(), sweeping_.upper_bound(sweeper_.finished()));
  for (auto& [delay, queue] : by_delay_) {
    for (; !queue.empty() && queue.front().due <= time; queue.pop_front()) {
      const Slot& slot = queue.front();
      drop_keys(slot);
      weight_ -= slot.weight;
      if (const Ticket request = sweeper_.sweep_again(drop_groups(slot))) sweeping_.emplace(request, slot.ticket);
    }
  }
  std::erase_if(by_delay_, [](const auto& entry) { return entry.second.empty(); });
  if (by_delay_.empty()) overflowing_ = false;
}

Ticket DelayedDeleteQueue::finished() const {
  Ticket finished = queued_;
  for (const auto& [delay, queue] : by_delay_) finished = std::min(finished, queue.front().ticket - 1);
  for (const auto& [request, ticket] : sweeping_) {
    if (request > sweeper_.finished()) finished = std::min(finished, ticket - 1);
  }
  return finished;
}

}  // namespace freshet::follower
