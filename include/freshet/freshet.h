#pragma once

#include <freshet/error.h>
#include <freshet/freshness.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace freshet {

/// Any bytes, the empty string included. Nothing means "no such row", which is cached too.
using Value = std::optional<std::string>;

/// What a loader is asked for.
struct Miss {
  std::string key = {};

  /// The read should be over by then. Freshet cannot interrupt a loader, so pass it on to the query.
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();

  /// For sql::Database::rows(), which alone can tell whether a replica is fit. Any other query goes to the primary.
  std::optional<Position> replica_position = {};
};

/// Reads the value from the database, **in a snapshot that begins after the loader is called**. A query in a
/// transaction that is already open can return an old row, which would then be cached as if it were new.
using Loader = std::function<Value(const Miss&)>;

/// The same for several keys: it returns a value for each, in order. They share one deadline and one replica_position.
using BatchLoader = std::function<std::vector<Value>(const std::vector<Miss>&)>;

struct Options {
  std::string redis_url = "redis://127.0.0.1:6379";

  /// The follower's `name`.
  std::string name = "freshet";

  /// sql::Database::position_source(), or a function around it. latest() needs it. It may be called from several
  /// threads at once, and a read's deadline does not interrupt it.
  std::function<Position()> position = {};

  /// The most loaders that run at once, so that losing Redis or the follower cannot flood the database.
  std::size_t max_loads = 32;

  /// A read's deadline, from its start.
  std::chrono::milliseconds timeout = std::chrono::seconds(5);

  /// For each request to Redis, and at most a quarter of `timeout`. After one fails, reads do without Redis for a
  /// moment.
  std::chrono::milliseconds redis_timeout = std::chrono::milliseconds(500);

  /// How long after() and latest() wait for the follower before they load.
  std::chrono::milliseconds follower_wait = std::chrono::milliseconds(25);

  /// How long a read waits for another's load of the same key before it loads too.
  std::chrono::milliseconds fill_wait = std::chrono::seconds(1);

  /// The longest that a load may take and still be stored.
  std::chrono::milliseconds fill_window = std::chrono::seconds(10);

  /// Is told of each failure that a call works around rather than throws. It must not throw, and may be called from
  /// several threads at once. By default, one line goes to stderr, at most every ten seconds.
  std::function<void(const std::exception&)> on_error = {};

  /// The bytes in which this Cache keeps copies of hot values, to serve them without asking Redis: 0 for none, or at
  /// least 64 KiB. Every level holds. But at eventual() and within(), another Cache's write() or anyone's DEL shows
  /// only once Redis's notice of it has come, or a second later at the most.
  std::size_t near_memory = 0;
};

struct ReadOptions {
  Freshness freshness = Freshness::eventual();

  /// Of a value that this read stores. Up to a tenth is taken off at random, so that keys do not expire together.
  std::chrono::milliseconds ttl = std::chrono::minutes(10);
};

/// Totals since the Cache was made. Each key that is read counts as one hit, one miss or one bypass.
struct Counters {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;         ///< Loaded in order to be stored.
  std::uint64_t bypasses = 0;       ///< Loaded and not stored: too old for the level, another's load, or no Redis.
  std::uint64_t fills = 0;          ///< Misses that were stored.
  std::uint64_t refused_fills = 0;  ///< Misses that an invalidation, or the end of fill_window, overtook.
  std::uint64_t waits = 0;          ///< Calls that waited for the follower or for another's load.
  std::uint64_t errors = 0;         ///< Calls of Options::on_error.
};

/// Of the copies that Options::near_memory allows.
struct NearCounters {
  std::uint64_t hits = 0;  ///< Those of Counters::hits that did not ask Redis.
  std::size_t keys = 0;    ///< That it holds now, as is the next.
  std::size_t bytes = 0;
};

/// A Redis cache whose fills cannot go stale. Thread-safe; copies share connections and counters. A process that forks
/// needs a new one in the child.
class Cache {
 public:
  static constexpr std::size_t kMaxBatch = 10'000;

  /// Connects when it is first used. Throws ConfigError.
  explicit Cache(const Options& options);

  /// The cached value if it is fresh enough, else what `loader` returns. A failure of Redis makes it load.
  /// Throws what the loader throws, Overloaded, or ConfigError for a bad argument.
  Value get(std::string_view key, const Loader& loader, const ReadOptions& options = {}) const;

  /// As get() for each of `keys`, of which there may be kMaxBatch. The hits take one round trip. `loader` is called
  /// once for all the misses, and again only for keys that had to wait: for the follower, or for another reader.
  std::vector<Value> get_many(const std::vector<std::string>& keys, const BatchLoader& loader,
                              const ReadOptions& options = {}) const;

  /// Runs `update`, which must commit, and then invalidates `keys`, even if it threw. Returns false if
  /// invalidate() failed: the write stands, and the keys are left to the follower.
  bool write(const std::vector<std::string>& keys, const std::function<void()>& update) const;

  /// Drops `keys`, and refuses the fills of loads that are under way. If there is an Options::position, it also
  /// keeps replicas that lack the commits so far from filling them. Throws Error if Redis or that source fails.
  void invalidate(const std::vector<std::string>& keys) const;

  Counters counters() const;
  NearCounters near_counters() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace freshet
