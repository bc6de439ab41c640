#pragma once

#include <array>
#include <functional>
#include <list>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "follower/observer.h"
#include "journal/reports.h"
#include "journal/wall_time.h"

namespace freshet::journal {

/// By follower::Cause. They are the values of a metric's label, so they do not change.
inline constexpr auto kCauseNames = std::to_array<std::string_view>(
    {"no_watermark", "new_era", "log_lost", "unfinished", "rule_changed", "rule_removed", "schema_changed",
     "slots_moved", "truncate", "overflow", "unlogged", "asked"});
static_assert(kCauseNames.size() == static_cast<std::size_t>(follower::Cause::asked) + 1);

/// What `freshet purge` says of its work: at the start, every second, and at the end.
struct PurgeNews {
  std::string id;
  std::set<model::Purge> purges;
  double progress = 0;
  bool is_done = false;
};

/// The latest purges, and how far each has got. One that recurs has one entry. Thread-safe.
class PurgeLog {
 public:
  static constexpr std::size_t kMostPurges = 100;
  static constexpr std::size_t kMostBytes = std::size_t{4} << 20U;

  /// For the leader's own. See follower::Observer.
  void add(const follower::Reason& reason, const std::set<model::Purge>& purges);
  void sweeping(const follower::WholeSweeps& sweeps, bool lacks_shards);

  void hear(const PurgeNews& news);

  std::uint64_t count(std::size_t cause) const;

  /// Those that have a pattern of which `covers` is true, the newest first.
  std::vector<PurgeReport> find(const std::function<bool(const model::KeyPattern&)>& covers,
                                WallTime time = wall_time()) const;

 private:
  struct Record {
    follower::Reason reason;
    std::shared_ptr<const std::set<model::Purge>> purges;
    std::size_t bytes = 0;
    std::uint64_t times = 0;
    WallTime began;  ///< Of the latest, as are the rest.
    WallTime heard;
    double progress = 0;
    bool is_done = false;
    bool waits_for_shard = false;
    std::string id;  ///< Empty for the leader's own.
  };

  /// It needs the mutex.
  Record& begin(const follower::Reason& reason, const std::set<model::Purge>& purges);

  mutable std::mutex mutex_;
  std::list<Record> records_;  ///< The newest first.
  std::size_t bytes_ = 0;
  std::array<std::uint64_t, kCauseNames.size()> by_cause_{};
};

}  // namespace freshet::journal
