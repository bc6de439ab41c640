#pragma once

#include <algorithm>
#include <atomic>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/lossy_set.h"
#include "reader/decision.h"

namespace freshet::reader {

/// Up to a tenth less than `ttl`, so that keys that were filled together do not expire together.
Millis jittered(Millis ttl);

class NearCache;

/// See freshet::Counters.
struct ReaderCounters {
  using Count = std::atomic<std::uint64_t>;
  Count hits, misses, bypasses, fills, refused_fills, waits, errors;
};

/// How long reads wait. See freshet::Options.
struct Patience {
  const Clock& clock;
  Duration timeout{};
  Duration follower_wait{};
  Duration fill_wait{};
  LossySet<256> overdue_leases;  ///< Those that a read has waited for in vain, so that later ones need not.
};

struct ReadOptions {
  model::Level level;
  bool loads = true;  ///< If not, a key whose cached value will not do, or that has none, is left without a value.
  Millis ttl{};
  Millis fill_window{};
  NearCache* near = nullptr;  ///< Is tried first, if there is one.
  bool is_hash = false;
};

/// One read of some distinct keys, as a state machine that does no I/O. Its driver asks for the next step(), carries
/// that out for keys(), and reports back by the call that the step names. One thread at a time may drive it.
class Read {
 public:
  /// Each key has a next step, and the earliest in this order is taken first.
  enum class Step {
    barrier,  ///< took_barrier()
    recall,   ///< recalled(), with what the near cache has
    release,  ///< released(), whether or not that worked
    fill,     ///< filled()
    lease,    ///< leased()
    load,     ///< begin_load(), and then loaded() or load_failed()
    pause,    ///< paused(), after pause()
    look,     ///< looked() or look_failed()
    done,
  };
  /// One for each of keys().
  using Evidences = std::span<const model::Evidence>;

  /// The text of the keys, `patience` and `counters` must outlive this.
  Read(model::FillStore::Keys keys, ReadOptions options, Patience& patience, ReaderCounters& counters);

  /// Before any step: takes what the caller has seen of the key at `index` by itself, so that a hit takes no step and a
  /// miss begins with its lease. Anything else is looked at again. Nothing stands for a look that was redirected.
  void glanced(std::size_t index, std::optional<model::Seen> seen, const model::Evidence& evidence);

  /// The driver calls it whenever it takes the read up, while it holds no lease. The steps that follow are for the next
  /// `most_keys` that are unfinished, with a timeout and waits of their own.
  void resume(std::size_t most_keys = SIZE_MAX);

  /// It goes on at the level `eventual`.
  void relax() { options_.level.kind = model::Level::Kind::eventual; }

  /// After load_failed(): the keys that have no value are looked at again, and not loaded.
  void stop_loading();

  Step step() const;
  bool is_done() const { return step() == Step::done && batch_end_ == keys_.size(); }
  std::vector<std::string_view> keys() const;

  /// Whether some key waits for a query: this read's, or another's.
  bool awaits_load() const;
  bool has_all_values() const;

  const ReadOptions& options() const { return options_; }
  Instant deadline() const { return began_ + patience_.timeout; }
  /// Waiting may take only half of the time, so that the load still has some.
  Instant waiting_deadline() const { return began_ + patience_.timeout / 2; }

  // For the steps:
  const std::string& lease() const { return lease_; }
  std::optional<Micros> outdated() const;  ///< See FillStore::lease().
  std::vector<model::Fill> fills() const;

  struct Pause {
    model::Awaited awaited;
    Instant until;
  };

  Pause pause() const;
  /// Notes that it waits for the follower. Returns until when it may.
  Instant await_follower();

  void took_barrier(std::optional<model::Position> barrier);
  void recalled(std::span<std::optional<model::Value>> values);
  void looked(std::span<model::Seen> seen, Evidences evidences);
  void look_failed();
  void leased(std::span<const model::Claim> claims, Evidences evidences);
  std::optional<model::Position> begin_load();  ///< Returns the model::replica_floor().
  void loaded(std::span<model::Value> values, const std::vector<bool>& storable);
  void load_failed();
  void filled(std::optional<std::size_t> stored);  ///< Nothing if that is not known.
  void released();
  void paused();

  struct Result {
    std::optional<model::Value> value;
    std::optional<model::Origin> cached;  ///< Of the last value that it saw, whether or not that would do.
    bool is_from_store = false;           ///< The store has just given `value`, or taken it.
  };
  /// Of the key at `index`, once it is done.
  Result& result(std::size_t index) { return keys_[index]; }

 private:
  struct Key : Result {
    std::string_view name;
    Step next = Step::look;
    model::Evidence evidence;   ///< From its last look or lease.
    std::string awaited_lease;  ///< In a pause. Empty if it waits for the follower.
    bool may_hit = true;        ///< It is not known to be waiting for a query.
    bool is_outdated = false;   ///< Its lease is to replace a value.
    bool has_lease = false;
    bool only_glanced = true;  ///< Its guard may not have been read.
  };

  std::span<Key> batch() { return {keys_.data() + batch_begin_, keys_.data() + batch_end_}; }
  std::span<const Key> batch() const { return {keys_.data() + batch_begin_, keys_.data() + batch_end_}; }

  /// Calls `visit` for the keys whose next step is `step`, with their places among those.
  template <class Visit>
  void each(Step step, const Visit& visit);

  /// Takes the value if it is a hit.
  Decision see(Key& key, model::Seen& seen, const model::Evidence& evidence);
  Step step_for(Decision decision, const std::string& lease);
  /// Notes that the follower is behind. Returns when that was first seen.
  Instant fall_behind();
  void count_wait();
  void check_token(Evidences evidences);
  std::optional<model::Position> replica_floor() const;

  Instant end_of(Instant start, Duration wait) const { return std::min(start + wait, waiting_deadline()); }
  bool is_before(Instant start, Duration wait) const { return patience_.clock.now() < end_of(start, wait); }
  bool is_worth_waiting_for(const std::string& lease);

  ReadOptions options_;
  Patience& patience_;
  ReaderCounters& counters_;
  std::vector<Key> keys_;
  std::size_t batch_begin_ = 0;
  std::size_t batch_end_;

  bool needs_barrier_;
  bool needs_recall_;
  std::string lease_;
  bool dates_fills_ = false;

  Instant began_;
  std::optional<Instant> behind_since_;
  bool has_waited_ = false;
  std::string first_awaited_lease_;
};

}  // namespace freshet::reader
