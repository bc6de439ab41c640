#pragma once

#include <freshet/freshet.h>

/// The classic ways to keep a cache beside a database, for comparison and for migration. They need no follower, and
/// each can leave a wrong value cached until its TTL. freshet::Cache has none of these failures.
namespace freshet::strategies {

enum class Strategy {
  /// Update SQL. Every write leaves the key stale for the rest of its TTL.
  ttl_only,

  /// Update SQL, then SET the new value. Two writers can reach Redis in the other order.
  overwrite,

  /// DEL, then update SQL. A reader in between caches the old row again.
  delete_before,

  /// Update SQL, then DEL. Stale until the DEL; for good if the writer dies first, or a slow reader stores late.
  delete_after,

  /// DEL, update SQL, sleep, DEL. Every write is slow, its writer can die before the second DEL, and a reader that is
  /// slower than the sleep still stores late.
  double_delete,

  /// The same, but the second DEL waits in a queue in Redis. Writes are quick; the slow reader remains, and so does a
  /// writer that dies before it has queued.
  double_delete_queued,
};

struct Options {
  std::string redis_url = "redis://127.0.0.1:6379";
  Strategy strategy = Strategy::delete_after;
  std::chrono::milliseconds ttl = std::chrono::minutes(10);

  /// Between the update and the second DEL.
  std::chrono::milliseconds delay = std::chrono::milliseconds(50);

  /// Names the queue. Every ClassicCache with this name and double_delete_queued works it off, on a thread of its
  /// own, so a delete outlives the process that queued it.
  std::string name = "freshet";

  std::chrono::milliseconds redis_timeout = std::chrono::milliseconds(500);
};

/// Plain cache-aside reads, and writes by one Strategy. Thread-safe; copies share connections.
class ClassicCache {
 public:
  /// Throws ConfigError.
  explicit ClassicCache(const Options& options);

  /// GET; on a miss, load and SET, with no check. "No such row" is not cached. A failure of Redis makes it load.
  Value get(std::string_view key, const Loader& loader) const;

  /// `update` commits the change and returns the key's new value, which only `overwrite` uses. If it throws, the
  /// deletes that would follow it are still made. Throws Error if Redis fails, before or after the update.
  void write(std::string_view key, const std::function<Value()>& update) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace freshet::strategies
