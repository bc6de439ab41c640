#include "follower/gate.h"

#include <iterator>
#include <map>
#include <utility>

namespace freshet::follower {
namespace {

// The log can be read far sooner than a large commit, or MariaDB's checkpoint, is known to be visible. The commits
// behind it wait this long, which is better than losing all keys of its tables.
constexpr Duration kPatienceWhenFull = std::chrono::seconds(1);

std::size_t weight_of(const model::Entry& entry) {
  std::size_t weight = 0;
  for (const model::Change& change : entry.changes) weight += change.weight();
  return weight;
}

}  // namespace

Gate::Gate(Visible visible, const Clock& clock, std::size_t capacity)
    : visible_(std::move(visible)), clock_(clock), capacity_(capacity) {}

std::vector<model::Entry> Gate::pass(std::vector<model::Entry> entries) {
  if (held_.empty() && entries.empty()) return {};
  std::vector<model::TransactionId> transactions;
  transactions.reserve(held_.size() + entries.size());
  for (const model::Entry& entry : held_) transactions.push_back(entry.transaction);
  for (const model::Entry& entry : entries) transactions.push_back(entry.transaction);
  const std::vector<bool> visible = visible_(transactions);

  std::vector<model::Entry> passed;
  std::size_t index = 0;
  for (model::Entry& entry : std::exchange(held_, {})) {
    if (visible[index]) held_weight_ -= weight_of(entry);
    (visible[index++] ? passed : held_).push_back(std::move(entry));
  }
  for (model::Entry& entry : entries) {
    if (visible[index++]) {
      passed.push_back(std::move(entry));
    } else {
      hold(std::move(entry));
    }
  }
  mind_capacity();
  return passed;
}

std::optional<model::Offset> Gate::floor() const {
  if (held_.empty()) return std::nullopt;
  return held_.front().commit;
}

void Gate::hold(model::Entry entry) {
  held_weight_ += weight_of(entry);
  if (held_.empty() || held_.back().commit != entry.commit) {
    held_.push_back(std::move(entry));
    return;
  }
  model::Entry& whole = held_.back();
  std::ranges::move(entry.changes, std::back_inserter(whole.changes));
  std::ranges::copy(entry.attachments, std::back_inserter(whole.attachments));
  whole.schema_changed |= entry.schema_changed;
}

void Gate::mind_capacity() {
  if (held_.empty()) out_of_patience_ = false;
  if (held_weight_ <= capacity_) return full_since_.reset();
  if (!full_since_) full_since_ = clock_.now();
  if (clock_.now() >= *full_since_ + kPatienceWhenFull) out_of_patience_ = true;
  if (out_of_patience_) shrink_to_capacity();
}

void Gate::shrink_to_capacity() {
  std::multimap<std::size_t, model::Entry*, std::greater<>> heaviest_first;
  for (model::Entry& entry : held_) heaviest_first.emplace(weight_of(entry), &entry);
  for (const auto& [weight, entry] : heaviest_first) {
    if (held_weight_ <= capacity_) return;
    entry->changes = model::as_overflow(entry->changes);
    held_weight_ = held_weight_ - weight + weight_of(*entry);
  }
}

}  // namespace freshet::follower
