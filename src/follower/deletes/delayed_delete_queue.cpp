#include "follower/deletes/delayed_delete_queue.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/text.h"

namespace freshet::follower {
namespace {

constexpr int kSlotsInADelay = 32;

}  // namespace

DelayedDeleteQueue::DelayedDeleteQueue(model::Store& store, Sweeper& sweeper, const Clock& clock, std::size_t capacity)
    : store_(store), sweeper_(sweeper), clock_(clock), capacity_(capacity) {}

void DelayedDeleteQueue::add(Millis delay, const model::KeyPattern& whole, std::span<const std::string> keys,
                             const model::SweepList& patterns) {
  const Instant earliest = clock_.now() + delay;
  std::deque<Slot>& queue = by_delay_[delay];
  if (queue.empty() || queue.back().due < earliest) {
    queue.push_back({.ticket = ++queued_, .due = earliest + Duration(delay) / kSlotsInADelay});
  }
  Slot& slot = queue.back();
  slot.patterns.add(patterns);

  std::size_t weight = 0;
  for (const std::string& key : keys) weight += sizeof(std::uint32_t) + key.size();
  if (weight_ + weight > capacity_) {
    if (!overflowing_) {
      log::warning("over {} of keys wait for delete_again, so their rules will be swept instead",
                   format_bytes(capacity_));
    }
    overflowing_ = true;
    slot.patterns.add(whole, whole);
    return;
  }
  weight_ += weight;
  slot.weight += weight;
  for (const std::string& key : keys) {
    slot.keys += key;
    slot.key_sizes.push_back(static_cast<std::uint32_t>(key.size()));
  }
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
      if (const Ticket round = sweeper_.sweep_again(slot.patterns)) {
        Ticket& first = sweeping_.try_emplace(round, slot.ticket).first->second;
        first = std::min(first, slot.ticket);
      }
    }
  }
  std::erase_if(by_delay_, [](const auto& entry) { return entry.second.empty(); });
  if (by_delay_.empty()) overflowing_ = false;
}

Ticket DelayedDeleteQueue::finished() const {
  Ticket finished = queued_;
  for (const auto& [delay, queue] : by_delay_) finished = std::min(finished, queue.front().ticket - 1);
  for (const auto& [round, ticket] : sweeping_) {
    if (round > sweeper_.finished()) finished = std::min(finished, ticket - 1);
  }
  return finished;
}

}  // namespace freshet::follower
