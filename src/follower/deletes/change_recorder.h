#pragma once

#include <map>
#include <span>
#include <string>

#include "base/clock.h"
#include "model/recent_changes.h"
#include "model/store/store.h"

namespace freshet::follower {

/// Keeps the leader's list of recent changes, in bounded space: a rule whose keys change too fast is listed whole.
class ChangeRecorder {
 public:
  /// About so many keys are listed one by one in each `horizon`, and as many again in a burst.
  static constexpr double kMostKeys = 250'000;

  /// The list reaches back for `horizon`. With zero there is none, and no call does anything.
  ChangeRecorder(model::Store& store, const Clock& clock, Millis horizon);

  Millis horizon() const { return horizon_; }

  /// These two gather what record() is to append. `whole` is the pattern of the rule.
  void add(const model::KeyPattern& whole, std::span<const std::string> keys, const std::set<model::KeyPattern>& parts);
  void add_everything(bool first_run);

  /// Call it before any of those keys is unlinked.
  void record();

  /// Makes the list again if Redis has lost it, and trims it. Call it often.
  void maintain();

 private:
  bool spend(double cost);

  model::Store& store_;
  const Clock& clock_;
  Millis horizon_;
  model::ChangeEntry next_;
  double allowance_ = kMostKeys;
  Instant allowed_;
  Instant maintained_;
  std::map<model::KeyPattern, Instant> listed_until_;  ///< The rules that are listed ahead.
};

}  // namespace freshet::follower
