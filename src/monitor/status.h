#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "db/source.h"
#include "follower/takeover/rule_drift.h"
#include "model/watermark.h"
#include "redis/store/backlog.h"
#include "redis/store/store.h"

namespace freshet::monitor {

// What the two servers say of a follower, whichever process it runs in.

struct DatabaseStatus {
  model::Position end;
  std::optional<db::LogState> log;      ///< Nothing if the database has yet to be set up.
  std::vector<std::string> unfollowed;  ///< A problem for each table that is not in the log.

  bool led() const { return log && log->leader; }
};

/// Calls throw Error. Not thread-safe.
class DatabaseProbe {
 public:
  DatabaseProbe(std::unique_ptr<db::Source> source, std::uint64_t retention_alarm)
      : source_(std::move(source)), retention_alarm_(retention_alarm) {}

  /// The schema costs more than the rest, and is read again only now and then.
  DatabaseStatus read();

  db::Source& source() { return *source_; }

 private:
  std::unique_ptr<db::Source> source_;
  std::uint64_t retention_alarm_;
  std::vector<std::string> unfollowed_;
  Instant next_schema_{};
};

struct Eviction {
  std::string policy;
  std::uint64_t evicted_keys = 0;
};

struct ShardStatus {
  std::string address;
  std::string era;            ///< Of its watermark; empty if it has none.
  std::optional<Micros> age;  ///< Nothing also if a new watermark has yet to get its time.
  std::size_t pending = 0;
  model::Offset swept = 0;
  std::size_t stray_slots = 0;
  std::optional<Eviction> eviction;  ///< Nothing if the user may not run INFO.
  std::string failure;               ///< Why it does not answer, if it does not.
};

struct RedisStatus {
  std::optional<model::Watermark> mark;  ///< In a cluster, the least that the shards' say.
  std::vector<ShardStatus> shards;
  redis::BacklogState backlog;
  std::vector<std::string> drift;        ///< How the config's rules differ from those that `mark` speaks of.
  std::vector<std::string> degraded;     ///< A problem for each rule that is not cached, or does not fit.
  std::set<std::string> degraded_rules;  ///< See follower::Drift, for this and the next.
  std::size_t uncached_rules = 0;
  follower::ShapeCounts shapes;

  std::optional<Millis> backlog_age() const;

  /// Forgets the age of each watermark of another era, which vouches for nothing.
  void hold_to(const std::string& era);
};

/// Calls throw Error, after which it must not be used. Not thread-safe.
class RedisProbe {
 public:
  /// `rules` must outlive this.
  RedisProbe(const redis::Endpoint& endpoint, const std::string& name, const rules::Rules& rules);

  RedisStatus read();

 private:
  std::optional<Eviction> read_eviction_on(const std::string& address);
  void read_backlog(RedisStatus& status);

  redis::Endpoint endpoint_;
  std::string backlog_key_;
  std::unique_ptr<model::Store> store_;
  std::map<std::string, redis::Connection> servers_;  ///< For INFO, by address.
  redis::Backlog backlog_;
  follower::DriftProbe drift_;
};

/// Each has its fix. A server that has not answered is passed as nothing, and is the caller's to report.
/// `no_leader` says why nobody leads. A follower leaves it empty, since it knows better why it does not.
std::vector<std::string> problems_of(const std::optional<DatabaseStatus>& database,
                                     const std::optional<RedisStatus>& cache, const std::string& no_leader = {});

}  // namespace freshet::monitor
