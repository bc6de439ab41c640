#pragma once

#include <prometheus/histogram.h>

#include <array>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "follower/observer.h"
#include "journal/drop_counts.h"
#include "journal/purge_log.h"
#include "journal/ring.h"
#include "rules/rule.h"

namespace freshet::journal {

/// By follower::Role. They are the values of a metric's label, so they do not change.
inline constexpr auto kRoleNames = std::to_array<std::string_view>({"starting", "standby", "leader"});

struct FollowerState {
  follower::Role role = follower::Role::starting;
  std::string failure;
};

struct AppliedBatch {
  WallTime time;
  std::shared_ptr<const rules::Rules> rules;  ///< The config's. A later index is a shape's, whose keys are stamps.
  rules::InvalidationTrace trace;
  std::map<std::uint32_t, std::string> incarnations;  ///< Of the shapes that the trace has unnamed keys of.
};

struct TrackedShape {
  std::string id;
  std::string sql;
  WallTime since;
};

/// By their incarnations.
using TrackedShapes = std::map<std::string, TrackedShape, std::less<>>;

/// The changes that a journal has at one moment.
struct Memory {
  std::vector<std::shared_ptr<const AppliedBatch>> batches;  ///< The newest first.
  std::shared_ptr<const TrackedShapes> shapes;
  WallTime since;  ///< See History, for this and the next.
  bool is_cut = false;
};

/// What this process's follower has done: counts of all of it, and the latest in detail. Thread-safe.
class Journal final : public follower::Observer {
 public:
  static constexpr Bulk kMostChanges{.entries = 100'000, .bytes = std::size_t{16} << 20U};

  Journal(std::shared_ptr<const rules::Rules> rules, db::Dialect dialect)
      : dialect_(dialect), rules_(std::move(rules)) {}

  void became(follower::Role role, std::string_view failure) override;
  void dropped(std::size_t rule, std::size_t keys, bool sweeps) override;
  void applied(std::span<const model::Entry> entries, model::Offset replayed, rules::InvalidationTrace trace) override;
  void follows(std::vector<follower::Followed> rules) override;
  void sweeping(const follower::WholeSweeps& sweeps, bool lacks_shards) override {
    purges_.sweeping(sweeps, lacks_shards);
  }
  void purging(const follower::Reason& reason, const std::set<model::Purge>& purges) override {
    purges_.add(reason, purges);
  }

  /// While no follower runs.
  void change_rules(std::shared_ptr<const rules::Rules> rules);

  db::Dialect dialect() const { return dialect_; }
  WallTime began() const { return began_; }
  std::shared_ptr<const rules::Rules> rules() const;
  FollowerState follower_state() const;

  /// When its first term began, and its latest.
  std::pair<WallTime, WallTime> terms() const;

  /// Of some rules together, by their names, or of some shapes, by their ids.
  RuleDrops drops_of(std::span<const std::string> names) const;

  /// In seconds.
  prometheus::ClientMetric::Histogram commit_to_delete() const { return commit_to_delete_.Collect().histogram; }

  Memory memory(std::size_t most_batches = SIZE_MAX) const;
  PurgeLog& purges() { return purges_; }
  const PurgeLog& purges() const { return purges_; }

 private:
  const db::Dialect dialect_;
  const WallTime began_ = wall_time();
  prometheus::Histogram commit_to_delete_{
      {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300}};
  PurgeLog purges_;

  mutable std::mutex mutex_;
  std::shared_ptr<const rules::Rules> rules_;
  FollowerState follower_state_;
  DropCounts counts_;
  std::vector<std::string> incarnations_;  ///< By the index of the rule.
  std::shared_ptr<const TrackedShapes> shapes_ = std::make_shared<const TrackedShapes>();
  Ring<AppliedBatch> batches_{kMostChanges};
  std::optional<WallTime> first_led_;
  WallTime led_since_ = began_;
  WallTime forgotten_until_;
};

}  // namespace freshet::journal
