#include "follower/deletes/change_recorder.h"

#include <algorithm>
#include <utility>

namespace freshet::follower {
namespace {

constexpr Millis kListedAhead{1000};
// In keys, which take eight bytes each in Redis.
constexpr double kCostOfAnEntry = 4;
constexpr double kCostOfAPattern = 8;

}  // namespace

ChangeRecorder::ChangeRecorder(model::Store& store, const Clock& clock, Millis horizon)
    : store_(store), clock_(clock), horizon_(horizon), allowed_(clock.now()), maintained_(allowed_) {}

bool ChangeRecorder::spend(double cost) {
  const Instant time = clock_.now();
  const double earned = kMostKeys * in_seconds(time - std::exchange(allowed_, time)) / in_seconds(horizon_);
  allowance_ = std::min(kMostKeys, allowance_ + earned);
  if (cost > allowance_) return false;
  allowance_ -= cost;
  return true;
}

void ChangeRecorder::add(const model::KeyPattern& whole, std::span<const std::string> keys,
                         const std::set<model::KeyPattern>& parts) {
  if (horizon_ == Millis(0)) return;
  if (const auto listed = listed_until_.find(whole); listed != listed_until_.end() && clock_.now() < listed->second)
    return;
  double cost = kCostOfAnEntry + static_cast<double>(keys.size());
  for (const model::KeyPattern& part : parts)
    cost += kCostOfAPattern + static_cast<double>(part.prefix.size() + part.rest.size()) / 8;
  if (spend(cost)) {
    for (const std::string& key : keys) next_.keys.push_back(model::key_hash(key));
    next_.patterns.insert(parts.begin(), parts.end());
    return;
  }
  next_.patterns.insert(whole);
  next_.ahead = kListedAhead;
  listed_until_[whole] = clock_.now() + kListedAhead / 2;
}

void ChangeRecorder::add_everything(bool first_run) {
  next_ = {.everything = true, .first_run = first_run};
}

void ChangeRecorder::record() {
  if (horizon_ == Millis(0) || next_.empty()) return;
  maintained_ = clock_.now();
  store_.record_changes(std::exchange(next_, {}).encode(), horizon_ + kListedAhead);
}

void ChangeRecorder::maintain() {
  if (horizon_ == Millis(0) || clock_.now() < maintained_ + Millis(500)) return;
  maintained_ = clock_.now();
  store_.record_changes({}, horizon_ + kListedAhead);
}

}  // namespace freshet::follower
