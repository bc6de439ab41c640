#pragma once

#include <exception>
#include <functional>
#include <vector>

#include "base/error.h"
#include "base/semaphore.h"
#include "reader/read.h"
#include "reader/shared_barrier.h"

namespace freshet::reader {

struct LoadRequest {
  model::FillStore::Keys keys;
  Instant deadline;
  std::optional<model::Position> replica_floor;  ///< See model::replica_floor().
  /// True for each key. The loader clears it where no change would invalidate the value, which is then not stored.
  std::vector<bool>& storable;
};

/// Returns a value for each key, from a snapshot that begins after the call.
using Load = std::function<std::vector<model::Value>(const LoadRequest&)>;

/// Keys have been dropped, but with no barrier: until the follower reaches their change, a replica may fill them again.
class NoBarrier : public ConnectionError {
 public:
  using ConnectionError::ConnectionError;
};

/// See freshet::Options, which has the defaults.
struct ReaderOptions {
  std::function<model::Position()> barrier;
  std::function<void(const std::exception&)> on_error;
  std::size_t max_loads = 1;
  Duration timeout{};
  Duration follower_wait{};
  Duration fill_wait{};
  Millis fill_window{};
  NearCache* near = nullptr;  ///< For read() and invalidate(). It must outlive the Reader.
};

/// The answer to a client that loads a key by itself.
enum class Loan {
  granted,  ///< Though the lease may be void from the start.
  busy,     ///< Another is loading a value that will do.
  unusable  ///< The key holds another type of value.
};

/// Drives reads, and blocks while it carries out their steps. Readers share only values that have been in
/// the store, so none gets the result of a load that an invalidation has overtaken. Thread-safe.
class Reader {
 public:
  Reader(model::FillStore& store, const Clock& clock, ReaderOptions options);

  /// A value for each of `keys`, which must be distinct: begin() and finish() in one.
  std::vector<model::Value> read(model::FillStore::Keys keys, const Load& load, model::Level level, Millis ttl);

  /// It does not block. All but errors are counted in `tally`, if given, in place of counters().
  Read begin(model::FillStore::Keys keys, ReadOptions options, ReaderCounters* tally = nullptr);

  /// Goes on with `read` until it is done, or awaits a load.
  void await_hits(Read& read);

  /// Goes on until it is done, with up to `most_keys` in a load. A failure of the store or of the barrier makes it
  /// load. Throws what `load` throws, or Overloaded.
  void finish(Read& read, const Load& load, std::size_t most_keys = SIZE_MAX);

  /// Waits for up to `patience` until the follower has applied every commit that is visible now, as far as it bears on
  /// `key`. Returns whether it has. Throws Error.
  bool catch_up(std::string_view key, Duration patience);

  /// Takes a lease for someone else to load under. `too_old` is the origin of a cached value that will not do for
  /// `level`. Throws Error.
  Loan lend(std::string_view key, std::string_view lease, const model::Level& level, Millis window,
            const std::optional<model::Origin>& too_old);

  /// Stores what was loaded on the primary under such a lease, which was taken no earlier than `lent` by the shard's
  /// clock. Returns whether it did. Throws Error.
  bool take_back(std::string_view key, std::string_view lease, const model::Value& value, Millis ttl, Micros lent);

  /// Drops `keys`, whose change has been committed. Throws Error if the store fails, and NoBarrier if only the
  /// barrier does.
  void invalidate(std::span<const std::string> keys);

  /// Counts and reports a failure that the caller works around.
  void note(const std::exception& error);

  const ReaderCounters& counters() const { return counters_; }

 private:
  /// Carries out the next step of `read`, unless that is a load.
  void take_step(Read& read);
  void recall(Read& read);
  void look(Read& read);
  void lease(Read& read);
  void load_or_release(Read& read, const Load& load);
  void call_loader(Read& read, const Load& load);

  /// Returns whether `action` got through.
  template <class Action>
  bool attempt(const Action& action);

  /// For each key of a call that has returned these.
  std::vector<model::Evidence> weigh(const model::Reading& reading, const std::vector<model::ShardReading>& shards,
                                     std::size_t keys);
  std::optional<model::Position> query_barrier();

  model::FillStore& store_;
  ReaderOptions options_;
  Patience patience_;
  model::WatermarkParser watermarks_;
  SharedBarrier barrier_;
  Semaphore loads_;
  ReaderCounters counters_;
};

}  // namespace freshet::reader
