#pragma once

#include <prometheus/histogram.h>

#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "follower/observer.h"
#include "monitor/ring.h"
#include "rules/rule.h"

namespace freshet::monitor {

using WallTime = std::chrono::system_clock::time_point;

/// By follower::Cause and follower::Role. They are the values of metrics' labels, so they do not change.
inline constexpr auto kCauseNames = std::to_array<std::string_view>(
    {"no_watermark", "new_era", "log_lost", "unfinished", "rule_changed", "rule_removed", "schema_changed",
     "slots_moved", "truncate", "overflow", "unlogged"});
inline constexpr auto kRoleNames = std::to_array<std::string_view>({"starting", "standby", "leader"});
static_assert(kCauseNames.size() == static_cast<std::size_t>(follower::Cause::unlogged) + 1);

struct FollowerState {
  follower::Role role = follower::Role::starting;
  std::string failure;
};

struct AppliedBatch {
  WallTime time;
  rules::InvalidationTrace trace;
};

struct PurgeRecord {
  WallTime time;  ///< Of the latest.
  follower::Reason reason;
  std::set<model::Purge> purges;
  std::uint64_t times = 1;
};

/// What this process's follower has done: counts of all of it, and the latest in detail. Thread-safe.
class Journal final : public follower::Observer {
 public:
  static constexpr Bulk kMostChanges{.entries = 20'000, .bytes = std::size_t{8} << 20U};
  static constexpr Bulk kMostPurges{.entries = 100, .bytes = std::size_t{4} << 20U};

  struct RuleCounts {
    std::atomic<std::uint64_t> dropped_keys;
    std::atomic<std::uint64_t> sweeps;
  };

  explicit Journal(std::size_t rules) : by_rule_(rules) {}

  void became(follower::Role role, std::string_view failure) override;
  void dropped(std::size_t rule, std::size_t keys, bool sweeps) override;
  void applied(std::span<const model::Entry> entries, model::Offset replayed, rules::InvalidationTrace trace) override;
  void purging(const follower::Reason& reason, const std::set<model::Purge>& purges) override;

  /// Keeps the counts of the rules that have kept their names, and forgets the changes. No other call may run
  /// meanwhile.
  void change_rules(const rules::Rules& before, const rules::Rules& after);

  FollowerState follower_state() const;
  const RuleCounts& of_rule(std::size_t rule) const { return by_rule_[rule]; }
  std::uint64_t purge_count(std::size_t cause) const { return by_cause_.at(cause); }
  /// In seconds.
  prometheus::ClientMetric::Histogram commit_to_delete() const { return commit_to_delete_.Collect().histogram; }
  const Ring<AppliedBatch>& batches() const { return batches_; }
  const Ring<PurgeRecord>& purges() const { return purges_; }

 private:
  mutable std::mutex mutex_;
  FollowerState follower_state_;
  std::vector<RuleCounts> by_rule_;
  std::array<std::atomic<std::uint64_t>, kCauseNames.size()> by_cause_{};
  prometheus::Histogram commit_to_delete_{
      {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300}};
  Ring<AppliedBatch> batches_{kMostChanges};
  Ring<PurgeRecord> purges_{kMostPurges};
};

}  // namespace freshet::monitor
