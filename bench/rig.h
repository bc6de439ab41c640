#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "postgres/connection.h"
#include "protocol/watermark.h"
#include "redis/connection.h"
#include "sandbox/postgres_server.h"
#include "sandbox/redis_server.h"
#include "sandbox/temp_directory.h"

namespace freshet::bench {

/// The deadline of any one step, far beyond what the largest takes.
inline constexpr Duration kPatience = std::chrono::minutes(20);

struct RigOptions {
  std::int64_t rows = 1;          ///< The table `item` has the ids from 1 to this, and the bystander.
  std::int64_t cached_every = 1;  ///< One row in this many is cached, the last among them.
  bool ddl_trigger = true;        ///< If not, Freshet's role owns the table and is no superuser.
};

/// Throwaway servers with one table, and the `freshet` binary with one rule for it and every default.
///
/// The bystander, id 0, is a cached row that nothing updates: only a purge or a sweep would drop its key.
/// Failures throw Error.
class Rig {
 public:
  /// Returns with the first start and its purge over, the rows cached, and no follower running.
  explicit Rig(const RigOptions& options);

  static std::string key(std::int64_t id);

  const sandbox::PostgresServer& database_server() const { return database_server_; }
  postgres::Connection& database() { return database_; }
  redis::Connection& cache() { return cache_; }
  std::string cache_url() const { return cache_server_.url(); }

  /// Returns as soon as the process exists.
  void start_follower();
  void stop_follower();
  pid_t follower_pid() const { return follower_.value().pid(); }

  /// Updates one row, in a transaction of its own.
  void update(std::int64_t id);

  /// A position that covers every commit so far, and that a reader of the log can reach at once.
  protocol::Position end_of_log();

  protocol::Watermark watermark();

  /// Returns within about 5 ms of the watermark covering `position`.
  void await_watermark(const protocol::Position& position);

  /// Returns once the follower has nothing left to do for the commits so far, not even a second delete.
  void settle();

  /// Throws unless the bystander's is the only key of the rule in Redis. It is one round trip, whatever the size.
  void require_keys_gone();

  /// Settles, then throws if the follower has purged, swept or started again since the first start.
  void require_exact_deletes();

 private:
  void create_table(const RigOptions& options);
  void set_up(bool ddl_trigger);
  void fill_cache(const RigOptions& options);

  /// Waits until `field` of the watermark covers `position`.
  void await(protocol::Offset protocol::Watermark::* field, const protocol::Position& position);

  [[noreturn]] void fail(std::string_view problem) const;

  std::filesystem::path config_file() const { return directory_.path() / "freshet.toml"; }
  std::filesystem::path log_file() const { return directory_.path() / "follower.log"; }

  sandbox::PostgresServer database_server_;
  sandbox::RedisServer cache_server_;
  sandbox::TempDirectory directory_;
  postgres::Connection database_;
  redis::Connection cache_;
  std::optional<sandbox::Process> follower_;
};

/// The name of the rig's slot and publication, which is Freshet's default.
inline constexpr std::string_view kSourceName = "freshet";

/// The versions of Freshet and of the servers that a rig uses, and the number of cores. Starts the servers to ask.
std::string describe_machine();

}  // namespace freshet::bench
