#include "protocol/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "protocol/guard.h"

namespace freshet::protocol {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFirstPoll = 250us;
constexpr Duration kLongestPoll = 2ms;

/// The Reader whose loader this thread is in. A loader that reads other keys must not wait for a second permit: if all
/// did, none could go on.
thread_local const Reader* loading_for = nullptr;

}  // namespace

Millis jittered(Millis ttl) {
  return ttl - Millis(random_number() % static_cast<std::uint64_t>(ttl.count() / 10 + 1));
}

/// One call of read(), or with no loader, of peek().
class Reader::Read {
 public:
  Read(Reader& reader, FillStore::Keys keys, const Load* load, Level level, Millis ttl, Millis fill_window,
       ReaderCounters* tally)
      : reader_(reader),
        counters_(tally == nullptr ? reader.counters_ : *tally),
        keys_(keys),
        load_(load),
        level_(std::move(level)),
        ttl_(ttl),
        fill_window_(fill_window),
        began_(reader.clock_.now()),
        values_(keys.size()),
        pending_(keys.size()) {
    std::iota(pending_.begin(), pending_.end(), 0);
  }

  std::vector<std::optional<Value>> run() && {
    if (level_.kind == Level::Kind::latest) take_barrier();
    while (!pending_.empty()) round();
    return std::move(values_);
  }

 private:
  using Indexes = std::vector<std::size_t>;
  enum class Step { lease, wait, bypass };

  Instant deadline() const { return began_ + reader_.options_.timeout; }

  /// Waiting may take only half of the time, so that the load still has some.
  Instant after(Instant start, Duration wait) const {
    return std::min(start + wait, began_ + reader_.options_.timeout / 2);
  }

  std::vector<std::string_view> keys_at(const Indexes& indexes) const {
    std::vector<std::string_view> keys;
    keys.reserve(indexes.size());
    for (const std::size_t index : indexes) keys.push_back(keys_[index]);
    return keys;
  }

  /// Returns whether `action` got through.
  template <class Action>
  bool attempt(const Action& action) {
    try {
      action();
      return true;
    } catch (const Error& error) {
      reader_.note(error);
      return false;
    }
  }

  void take_barrier() {
    level_.kind = Level::Kind::latest;
    level_.position = reader_.barrier_.take(after(began_, reader_.options_.timeout));
  }

  Evidence weigh(const Stamp& stamp) {
    Evidence evidence{.time = stamp.time};
    attempt([&] { evidence = reader_.vouchers_.weigh(stamp); });

    // A token from before a crash or failover says nothing of this history, so the reader gets the most there is.
    if (level_.kind == Level::Kind::after && evidence.voucher && evidence.voucher->mark.era != level_.position->era) {
      take_barrier();
    }
    return evidence;
  }

  /// Takes what a call has found for the keys at `indexes`.
  void weigh(const Stamp& stamp, const std::vector<ShardStamp>& shards, const Indexes& indexes) {
    evidence_ = weigh(stamp);
    if (shards.empty() && sharded_.empty()) return;
    sharded_.resize(keys_.size());
    for (const std::size_t index : indexes) sharded_[index] = evidence_;
    for (const ShardStamp& shard : shards) {
      const Evidence evidence = weigh(shard.stamp);
      for (const std::size_t place : shard.keys) sharded_[indexes[place]] = evidence;
    }
  }

  const Evidence& evidence_for(std::size_t index) const { return sharded_.empty() ? evidence_ : sharded_[index]; }

  std::optional<Position> floor_for(const Indexes& indexes, FillStore::Keys keys) const {
    if (sharded_.empty()) return replica_floor(level_, evidence_, keys);
    std::optional<Position> highest;
    for (const std::size_t index : indexes) {
      const std::optional<Position> floor = replica_floor(level_, sharded_[index], keys_.subspan(index, 1));
      if (!floor || (highest && highest->era != floor->era)) return std::nullopt;
      if (!highest || floor->offset > highest->offset) highest = floor;
    }
    return highest;
  }

  void round() {
    const Indexes asked = std::exchange(pending_, {});
    Look look;
    if (!attempt([&] { look = reader_.store_.look(keys_at(asked), level_.takes_evidence()); })) {
      weigh({}, {}, asked);
      if (load_ != nullptr) load({}, asked);
      return;
    }
    weigh(look.stamp, look.shards, asked);
    Indexes empty;
    Indexes bypassed;
    outdated_.reset();
    for (std::size_t place = 0; place < asked.size(); ++place) {
      Seen& seen = look.keys[place];
      const std::size_t index = asked[place];
      const Verdict verdict = judge(level_, evidence_for(index), keys_[index], seen.origin);
      const bool cached = seen.state == Seen::State::cached;
      if (cached && verdict == Verdict::fresh) {
        values_[index].emplace(std::move(seen.value));
        ++counters_.hits;
      } else if (load_ != nullptr || cached) {
        const Step step = step_for(seen, verdict, evidence_for(index));
        if (step == Step::lease && cached) outdated_ = std::max(outdated_.value_or(Micros(0)), seen.origin.time);
        (step == Step::lease ? empty : step == Step::wait ? pending_ : bypassed).push_back(index);
      }
    }
    const bool must_wait = !pending_.empty();
    const Indexes leased = empty.empty() ? Indexes() : lease(empty, bypassed);
    if (load_ != nullptr && (!leased.empty() || !bypassed.empty())) {
      load(leased, bypassed);
    } else if (must_wait) {
      pause();
    }
  }

  /// For a key that is no hit.
  Step step_for(const Seen& seen, Verdict verdict, const Evidence& evidence) {
    const bool followed = is_followed(level_, evidence);
    if (seen.state == Seen::State::empty) return followed || !evidence.voucher ? Step::lease : Step::bypass;
    const bool renews = load_ != nullptr && level_.renews() && followed;
    if (renews && seen.lease.empty()) return Step::lease;
    const bool wait =
        verdict == Verdict::fresh || renews ? worth_waiting_for(seen.lease) : follower_may_catch_up(verdict);
    return wait ? Step::wait : Step::bypass;
  }

  bool may_wait_for_fill() const { return reader_.clock_.now() < after(began_, reader_.options_.fill_wait); }

  bool worth_waiting_for(const std::string& lease) {
    if (reader_.overdue_.contains(lease)) return false;
    if (first_lease_.empty()) first_lease_ = lease;
    if (may_wait_for_fill()) return true;
    // A lease that has only just replaced the one that was waited for may be in good hands.
    if (lease == first_lease_ && poll_ != kFirstPoll) reader_.overdue_.add(lease);
    return false;
  }

  bool follower_may_catch_up(Verdict verdict) {
    if (verdict == Verdict::stale) return false;
    const Instant time = reader_.clock_.now();
    if (!behind_since_) behind_since_ = time;
    return time < after(*behind_since_, reader_.options_.follower_wait);
  }

  void pause() {
    if (poll_ == kFirstPoll) ++counters_.waits;
    reader_.clock_.sleep(poll_);
    poll_ = std::min(poll_ * 3 / 2, kLongestPoll);
  }

  /// Returns those of `empty` that are now this read's to fill.
  Indexes lease(const Indexes& empty, Indexes& bypassed) {
    lease_ = new_lease();
    Claims claims;
    if (!attempt([&] { claims = reader_.store_.lease(keys_at(empty), lease_, fill_window_, outdated_); })) {
      claims.keys.assign(empty.size(), Claim::unusable);
    }
    weigh(claims.stamp, claims.shards, empty);
    Indexes leased;
    for (std::size_t place = 0; place < empty.size(); ++place) {
      const Claim claim = claims.keys[place];
      (claim == Claim::taken                         ? leased
       : claim == Claim::busy && may_wait_for_fill() ? pending_
                                                     : bypassed)
          .push_back(empty[place]);
    }
    return leased;
  }

  void load(const Indexes& leased, const Indexes& bypassed) {
    counters_.misses += leased.size();
    counters_.bypasses += bypassed.size();
    Indexes all = leased;
    all.insert(all.end(), bypassed.begin(), bypassed.end());
    std::vector<bool> storable(all.size(), true);
    const std::optional<Position> floor = floor_for(all, keys_at(all));
    try {
      std::vector<Value> loaded = call_loader(all, floor, storable);
      for (std::size_t place = 0; place < all.size(); ++place) values_[all[place]].emplace(std::move(loaded[place]));
    } catch (...) {
      release(leased);
      throw;
    }
    Indexes kept;
    Indexes withheld;
    for (std::size_t place = 0; place < leased.size(); ++place)
      (storable[place] && is_followed(level_, evidence_for(all[place])) ? kept : withheld).push_back(all[place]);
    release(withheld);
    // With a floor the follower is keeping up, and the value may be a replica's, whose age is unknown.
    if (!kept.empty()) fill(kept, !floor && level_.renews());
  }

  /// Otherwise the next readers would wait for a fill that is not coming.
  void release(const Indexes& leased) {
    if (!leased.empty()) attempt([&] { reader_.store_.release(keys_at(leased), lease_); });
  }

  std::vector<Value> call_loader(const Indexes& indexes, const std::optional<Position>& floor,
                                 std::vector<bool>& storable) {
    const std::vector<std::string_view> keys = keys_at(indexes);
    const bool nested = loading_for == &reader_;
    const Permits::Permit permit = nested ? nullptr : reader_.loads_.take(deadline());
    if (!nested && !permit) {
      throw Overloaded(
          fmt::format("{} was not loaded: all {} were running for {}. Is Redis or the follower down, or the "
                      "database slow? If not, raise max_loads.",
                      quoted(keys.front()), counted(reader_.options_.max_loads, "permitted load"),
                      format_duration(reader_.options_.timeout)));
    }
    struct Restore {
      const Reader* outer;
      ~Restore() { loading_for = outer; }
    } const restore{std::exchange(loading_for, &reader_)};
    std::vector<Value> loaded = (*load_)({keys, deadline(), floor, storable});
    if (loaded.size() != keys.size()) {
      throw ConfigError(fmt::format("the loader returned {} for {}. Return one for each, in order.",
                                    counted(loaded.size(), "value"), counted(keys.size(), "key")));
    }
    return loaded;
  }

  void fill(const Indexes& leased, bool dated) {
    std::vector<Fill> fills;
    for (const std::size_t index : leased) {
      Fill& fill = fills.emplace_back(Fill{keys_[index], &*values_[index], jittered(ttl_)});
      if (!dated) continue;
      const Evidence& evidence = evidence_for(index);
      fill.origin = {*fill.value ? Origin::Kind::loaded : Origin::Kind::absent, evidence.time, evidence.basis()};
      fill.origin_ttl = std::min(fill.ttl, std::chrono::ceil<Millis>(level_.age));
    }
    attempt([&] {
      const std::size_t stored = reader_.store_.fill(fills, lease_);
      counters_.fills += stored;
      counters_.refused_fills += fills.size() - stored;
    });
  }

  Reader& reader_;
  ReaderCounters& counters_;
  FillStore::Keys keys_;
  const Load* load_;
  Level level_;
  Millis ttl_;
  Millis fill_window_;
  Instant began_;
  std::optional<Instant> behind_since_;
  Duration poll_ = kFirstPoll;
  Evidence evidence_;
  std::vector<Evidence> sharded_;   ///< In a cluster it stands in for that, with one for each key.
  std::optional<Micros> outdated_;  ///< The latest Origin of the values that are to be loaded anew.
  std::string lease_;
  std::string first_lease_;  ///< Of another reader.
  std::vector<std::optional<Value>> values_;
  Indexes pending_;
};

Reader::Reader(FillStore& store, const Clock& clock, ReaderOptions options)
    : store_(store),
      clock_(clock),
      options_(std::move(options)),
      vouchers_([&store] { return store.read_manifest(); }),
      barrier_([this] { return query_barrier(); }),
      loads_(options_.max_loads) {}

std::vector<Value> Reader::read(FillStore::Keys keys, const Load& load, Level level, Millis ttl,
                                std::optional<Millis> fill_window, ReaderCounters* tally) {
  std::vector<Value> values;
  values.reserve(keys.size());
  Read read(*this, keys, &load, std::move(level), ttl, fill_window.value_or(options_.fill_window), tally);
  for (std::optional<Value>& value : std::move(read).run()) values.push_back(std::move(*value));
  return values;
}

std::vector<std::optional<Value>> Reader::peek(FillStore::Keys keys, Level level, ReaderCounters* tally) {
  return Read(*this, keys, nullptr, std::move(level), {}, {}, tally).run();
}

Evidence Reader::evidence_in(const Stamp& stamp, const std::vector<ShardStamp>& shards) {
  return vouchers_.weigh(shards.empty() || shards.front().keys.empty() ? stamp : shards.front().stamp);
}

bool Reader::catch_up(std::string_view key, Duration patience) {
  const Instant deadline = clock_.now() + patience;
  const Level latest{.kind = Level::Kind::latest, .position = barrier_.take(deadline)};
  for (Duration poll = kFirstPoll;; poll = std::min(poll * 3 / 2, kLongestPoll)) {
    const Look look = store_.look({&key, 1}, true);
    const Verdict verdict = judge(latest, evidence_in(look.stamp, look.shards), key);
    if (verdict != Verdict::soon || clock_.now() >= deadline) return verdict == Verdict::fresh;
    clock_.sleep(poll);
  }
}

Claim Reader::lend(std::string_view key, std::string_view lease, const Level& level, Millis window,
                   std::optional<Micros> outdated) {
  const Claims claims = store_.lease({&key, 1}, lease, window, outdated);
  if (!is_followed(level, evidence_in(claims.stamp, claims.shards))) store_.release({&key, 1}, lease);
  return claims.keys.front();
}

bool Reader::take_back(std::string_view key, std::string_view lease, const Value& value, Millis ttl, Micros lent) {
  const Fill fill{key, &value, ttl, {Origin::Kind::loaded, lent, Evidence{.last = vouchers_.last()}.basis()}, ttl};
  return store_.fill({&fill, 1}, lease) == 1;
}

void Reader::invalidate(std::span<const std::string> keys) {
  // The next fill may come from a replica, which must have the change although the follower has yet to see it.
  const std::optional<Position> barrier = barrier_.take(clock_.now() + options_.timeout);
  store_.invalidate(keys, barrier);
  if (options_.barrier && !barrier) {
    throw NoBarrier(
        "the keys were dropped, but the position source gave no position. A replica may fill them with old rows until "
        "the follower catches up.");
  }
}

std::optional<Position> Reader::query_barrier() {
  try {
    if (options_.barrier) return options_.barrier();
  } catch (const std::exception& error) {
    note(error);
  } catch (...) {
    note(Error("the position source failed"));
  }
  return std::nullopt;
}

void Reader::note(const std::exception& error) {
  ++counters_.errors;
  if (options_.on_error) options_.on_error(error);
}

}  // namespace freshet::protocol
