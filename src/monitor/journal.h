#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "follower/observer.h"
#include "monitor/latencies.h"
#include "monitor/ring.h"

namespace freshet::monitor {

using WallTime = std::chrono::system_clock::time_point;

/// By follower::Cause and follower::Role. They are the values of metrics' labels, so they do not change.
inline constexpr auto kCauseNames = std::to_array<std::string_view>(
    {"no_watermark", "new_era", "log_lost", "unfinished", "rule_changed", "rule_removed", "schema_changed",
     "slots_moved", "truncate", "overflow", "unlogged"});
inline constexpr auto kRoleNames = std::to_array<std::string_view>({"starting", "standby", "leader"});
static_assert(kCauseNames.size() == static_cast<std::size_t>(follower::Cause::unlogged) + 1);

struct Standing {
  follower::Role role = follower::Role::starting;
  std::string failure;
};

struct AppliedBatch {
  WallTime time;
  rules::Trail trail;
};

struct PurgeRecord {
  WallTime time;  ///< Of the latest.
  follower::Reason reason;
  std::set<protocol::Purge> purges;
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
  void applied(std::span<const protocol::Entry> entries, protocol::Offset replayed, rules::Trail trail) override;
  void purging(const follower::Reason& reason, const std::set<protocol::Purge>& purges) override;

  Standing standing() const;
  const RuleCounts& of_rule(std::size_t rule) const { return by_rule_[rule]; }
  std::uint64_t purge_count(std::size_t cause) const { return by_cause_.at(cause); }
  const Latencies& commit_to_delete() const { return commit_to_delete_; }
  const Ring<AppliedBatch>& batches() const { return batches_; }
  const Ring<PurgeRecord>& purges() const { return purges_; }

 private:
  mutable std::mutex mutex_;
  Standing standing_;
  std::vector<RuleCounts> by_rule_;
  std::array<std::atomic<std::uint64_t>, kCauseNames.size()> by_cause_{};
  Latencies commit_to_delete_;
  Ring<AppliedBatch> batches_{kMostChanges};
  Ring<PurgeRecord> purges_{kMostPurges};
};

}  // namespace freshet::monitor
