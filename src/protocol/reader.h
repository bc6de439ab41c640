#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <vector>

#include "base/error.h"
#include "base/permits.h"
#include "protocol/clock.h"
#include "protocol/fill_store.h"
#include "protocol/level.h"
#include "protocol/overdue_leases.h"
#include "protocol/shared_barrier.h"

namespace freshet::protocol {

struct LoadRequest {
  FillStore::Keys keys;
  Instant deadline;
  std::optional<Position> replica_floor;  ///< See protocol::replica_floor().
  /// True for each key. The loader clears it where no change would invalidate the value, which is then not stored.
  std::vector<bool>& storable;
};

/// Up to a tenth less than `ttl`, so that keys that were filled together do not expire together.
Millis jittered(Millis ttl);

/// Returns a value for each key, from a snapshot that begins after the call.
using Load = std::function<std::vector<Value>(const LoadRequest&)>;

/// Keys have been dropped, but with no barrier: until the follower reaches their change, a replica may fill them again.
class NoBarrier : public ConnectionError {
 public:
  using ConnectionError::ConnectionError;
};

/// See freshet::Options, which has the defaults.
struct ReaderOptions {
  std::function<Position()> barrier;
  std::function<void(const std::exception&)> on_error;
  std::size_t max_loads = 1;
  Duration timeout{};
  Duration follower_wait{};
  Duration fill_wait{};
  Millis fill_window{};
};

/// See freshet::Counters.
struct ReaderCounters {
  using Count = std::atomic<std::uint64_t>;
  Count hits, misses, bypasses, fills, refused_fills, waits, errors;
};

/// Reads keys at a chosen level, and fills the ones that are missing under a lease. Readers share values only through
/// the store, never in memory, so none gets the result of a load that an invalidation has overtaken. Thread-safe.
class Reader {
 public:
  Reader(FillStore& store, const Clock& clock, ReaderOptions options);

  /// A value for each of `keys`, which must be distinct. A failure of the store or of the barrier makes it load.
  /// Throws what `load` throws, or Overloaded. All but errors are counted in `tally`, if given, in place of counters().
  std::vector<Value> read(FillStore::Keys keys, const Load& load, Level level, Millis ttl,
                          std::optional<Millis> fill_window = {}, ReaderCounters* tally = nullptr);

  /// As read(), but it neither leases nor loads: it gives nothing for a key whose cached value, if any, will not do.
  std::vector<std::optional<Value>> peek(FillStore::Keys keys, Level level, ReaderCounters* tally = nullptr);

  /// Waits for up to `patience` until the follower has applied every commit that is visible now, as far as it bears on
  /// `key`. Returns whether it has. Throws Error.
  bool catch_up(std::string_view key, Duration patience);

  /// Takes a lease for someone else to load under. See FillStore::lease(). Where the leader does not follow the rule,
  /// the lease is void from the start. Throws Error.
  Claim lend(std::string_view key, std::string_view lease, const Level& level, Millis window,
             std::optional<Micros> outdated);

  /// Stores what was loaded on the primary under such a lease, which was taken no earlier than `lent` by the shard's
  /// clock. Returns whether it did. Throws Error.
  bool take_back(std::string_view key, std::string_view lease, const Value& value, Millis ttl, Micros lent);

  /// Drops `keys`, whose change has been committed. Throws Error if the store fails, and NoBarrier if only the
  /// barrier does.
  void invalidate(std::span<const std::string> keys);

  /// Counts and reports a failure that the caller works around.
  void note(const std::exception& error);

  const ReaderCounters& counters() const { return counters_; }

 private:
  class Read;

  std::optional<Position> query_barrier();
  /// Of a call for one key.
  Evidence evidence_in(const Stamp& stamp, const std::vector<ShardStamp>& shards);

  FillStore& store_;
  const Clock& clock_;
  ReaderOptions options_;
  Vouchers vouchers_;
  SharedBarrier barrier_;
  Permits loads_;
  OverdueLeases overdue_;
  ReaderCounters counters_;
};

}  // namespace freshet::protocol
