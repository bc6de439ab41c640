#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/store/store.h"
#include "model/watermark.h"
#include "os/temp_directory.h"
#include "redis/client/connection.h"
#include "sandbox/redis_server.h"
#include "support/servers/redis_cluster.h"

namespace freshet::bench {

/// The deadline of any one step, far beyond what the largest takes.
inline constexpr Duration kPatience = std::chrono::minutes(20);

struct RigOptions {
  std::int64_t rows = 1;          ///< The table `item` has the ids from 1 to this, and the bystander.
  std::int64_t cached_every = 1;  ///< One row in this many is cached, the last among them.
  bool ddl_trigger = true;        ///< Of PostgreSQL. If not, Freshet's role owns the table and is no superuser.
  std::size_t shards = 0;         ///< Of a Redis Cluster, in place of cache(). Only for the follower.
  int other_rules = 0;            ///< Each on a table of its own. Only on PostgreSQL.
  std::int64_t other_keys = 0;    ///< That no rule matches.
  std::string more_tables{};      ///< SQL to run once `item` is filled.
  std::string_view more_rules{};
};

/// Throwaway servers with one table, and the `freshet` binary with one rule for it and every default.
///
/// The bystander, id 0, is a cached row that nothing updates: only a purge or a sweep would drop its key.
/// Failures throw Error.
class BaseRig {
 public:
  static constexpr std::int64_t kBystander = 0;

  BaseRig() : cache_(redis::Endpoint::parse(cache_server_.url())) {}
  virtual ~BaseRig() = default;

  static std::string key(std::int64_t id);

  const std::string& source_url() const { return source_url_; }
  redis::Connection& cache() { return cache_; }
  std::string cache_url(int database = 0) const { return cache_server_.url(database); }

  /// Returns as soon as the process exists.
  void start_follower();
  void stop_follower();

  /// Starts the follower, and stops it by SIGSTOP once it has settled.
  void pause_follower();

  /// Waits until the pause has cost it the lead, and lets it go on. Returns when it did that.
  Instant resume_follower();
  pid_t follower_pid() const { return follower_.value().pid(); }

  virtual void execute(const std::string& sql) = 0;

  /// Updates one row, in a transaction of its own.
  virtual void update(std::int64_t id) = 0;

  /// What has an NpmReader begin at the end of the log. A rig has only one such place at a time.
  virtual std::vector<std::string> mark_for_peer() = 0;

  /// A position that covers every commit so far, and that a reader of the log can reach at once.
  virtual model::Position end_of_log() = 0;

  model::Watermark watermark();

  /// Returns within about 5 ms of the watermark covering `position`.
  void await_watermark(const model::Position& position);

  /// Returns once the follower has nothing left to do for the commits so far, not even a second delete.
  void settle();

  /// Returns once the follower's index has `keys` keys, and knows their parents.
  void await_index(std::int64_t keys);

  /// Throws unless the bystander's is the only key of the rule in Redis. It takes no longer for a larger one.
  void require_keys_gone();

  /// Settles, then throws if the follower has purged, swept or started again since the first start, but for once after
  /// a pause.
  void require_exact_deletes();

 protected:
  /// Returns with the first start and its purge over, the rows cached, and no follower running.
  void prepare(const std::string& source_url, const RigOptions& options);

 private:
  std::vector<sandbox::RedisServer*> primaries();
  void await(const std::function<bool(const model::Watermark&)>& condition);

  [[noreturn]] void fail(std::string_view problem) const;

  std::filesystem::path config_file() const { return directory_.path() / "freshet.toml"; }
  std::filesystem::path log_file() const { return directory_.path() / "follower.log"; }

  sandbox::RedisServer cache_server_;
  os::TempDirectory directory_;
  redis::Connection cache_;
  std::optional<sandbox::RedisCluster> cluster_;
  std::string source_url_;
  redis::Endpoint followed_;
  std::unique_ptr<model::Store> store_;
  std::optional<os::Process> follower_;
  std::optional<Instant> paused_at_;
  std::int64_t other_keys_ = 0;
};

/// Stores the key of the bystander, and of one in `every` of the rows.
void cache_rows(const redis::Endpoint& cache, std::int64_t rows, std::int64_t every);

/// The name of the rig's slot and publication, which is Freshet's default.
inline constexpr std::string_view kSourceName = "freshet";

/// Returns what the command printed.
std::string run_freshet(std::vector<std::string> arguments);

}  // namespace freshet::bench
