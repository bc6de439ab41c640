#include "reader/reader.h"

#include <fmt/core.h>

#include <utility>

#include "base/scoped.h"
#include "base/text.h"
#include "reader/near/near_cache.h"
#include "reader/wait.h"

namespace freshet::reader {
namespace {

/// The Reader whose loader this thread is in. A loader that reads other keys must not wait for a second permit: if all
/// did, none could go on.
thread_local const Reader* loading_for = nullptr;

}  // namespace

Reader::Reader(model::FillStore& store, const Clock& clock, ReaderOptions options)
    : store_(store),
      options_(std::move(options)),
      patience_{clock, options_.timeout, options_.follower_wait, options_.fill_wait},
      watermarks_([&store] { return store.read_manifest(); }),
      barrier_([this] { return query_barrier(); }),
      loads_(options_.max_loads) {}

std::vector<model::Value> Reader::read(model::FillStore::Keys keys, const Load& load, model::Level level, Millis ttl) {
  Read read =
      begin(keys, {.level = std::move(level), .ttl = ttl, .fill_window = options_.fill_window, .near = options_.near});
  finish(read, load);
  std::vector<model::Value> values;
  values.reserve(keys.size());
  for (std::size_t index = 0; index < keys.size(); ++index) {
    const model::Value& value = values.emplace_back(std::move(*read.result(index).value));
    if (options_.near != nullptr && read.result(index).is_from_store)
      options_.near->offer({keys[index]}, value ? value->size() : 0);
  }
  return values;
}

Read Reader::begin(model::FillStore::Keys keys, ReadOptions options, ReaderCounters* tally) {
  return {keys, std::move(options), patience_, tally == nullptr ? counters_ : *tally};
}

void Reader::await_hits(Read& read) {
  read.resume();
  while (!read.is_done() && !read.awaits_load()) take_step(read);
}

void Reader::finish(Read& read, const Load& load, std::size_t most_keys) {
  while (!read.is_done()) {
    read.resume(most_keys);
    for (Read::Step step{}; (step = read.step()) != Read::Step::done;)
      step == Read::Step::load ? load_or_release(read, load) : take_step(read);
  }
}

void Reader::load_or_release(Read& read, const Load& load) {
  try {
    call_loader(read, load);
  } catch (...) {
    read.load_failed();
    take_step(read);
    throw;
  }
}

template <class Action>
bool Reader::attempt(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    note(error);
    return false;
  }
}

void Reader::take_step(Read& read) {
  switch (read.step()) {
    case Read::Step::barrier:
      return read.took_barrier(barrier_.take(read.waiting_deadline()));
    case Read::Step::recall:
      return recall(read);
    case Read::Step::look:
      return look(read);
    case Read::Step::pause: {
      const Read::Pause pause = read.pause();
      wait_for(pause.awaited, store_, patience_.clock, pause.until);
      return read.paused();
    }
    case Read::Step::lease:
      return lease(read);
    case Read::Step::fill: {
      std::optional<std::size_t> stored;
      attempt([&] { stored = store_.fill(read.fills(), read.lease()); });
      return read.filled(stored);
    }
    case Read::Step::release:
      attempt([&] { store_.release(read.keys(), read.lease()); });
      return read.released();
    case Read::Step::load:
    case Read::Step::done:
      return;
  }
}

void Reader::recall(Read& read) {
  const ReadOptions& options = read.options();
  const std::vector<std::string_view> keys = read.keys();
  std::vector<std::optional<model::Value>> values(keys.size());
  for (std::size_t place = 0; place < keys.size(); ++place) {
    const NearCache::Wanted wanted{keys[place], options.is_hash};
    model::Value value;
    model::Verdict verdict = options.near->find(wanted, options.level, value);
    if (verdict == model::Verdict::soon && options_.follower_wait > Duration())
      verdict = options.near->await(wanted, options.level, value, read.await_follower() - patience_.clock.now());
    if (verdict == model::Verdict::fresh) values[place].emplace(std::move(value));
  }
  read.recalled(values);
}

void Reader::look(Read& read) {
  model::Look look;
  if (!attempt([&] { look = store_.look(read.keys(), read.options().level.takes_evidence()); }))
    return read.look_failed();
  read.looked(look.keys, weigh(look.reading, look.shards, look.keys.size()));
}

void Reader::lease(Read& read) {
  const std::vector<std::string_view> keys = read.keys();
  model::Claims claims{.keys = std::vector(keys.size(), model::Claim::unusable)};
  attempt([&] { claims = store_.lease(keys, read.lease(), read.options().fill_window, read.outdated()); });
  read.leased(claims.keys, weigh(claims.reading, claims.shards, keys.size()));
}

void Reader::call_loader(Read& read, const Load& load) {
  const std::vector<std::string_view> keys = read.keys();
  const std::optional<model::Position> floor = read.begin_load();
  const bool nested = loading_for == this;
  const Semaphore::Permit permit = nested ? nullptr : loads_.take(read.deadline());
  if (!nested && !permit) {
    throw Overloaded(fmt::format(
        "{} was not loaded: all {} were running for {}. Is Redis or the follower down, or the "
        "database slow? If not, raise max_loads.",
        quoted(keys.front()), counted(options_.max_loads, "permitted load"), format_duration(options_.timeout)));
  }
  const Scoped<const Reader*> loading(loading_for, this);
  std::vector<bool> storable(keys.size(), true);
  std::vector<model::Value> values = load({keys, read.deadline(), floor, storable});
  if (values.size() != keys.size()) {
    throw ConfigError(fmt::format("the loader returned {} for {}. Return one for each, in order.",
                                  counted(values.size(), "value"), counted(keys.size(), "key")));
  }
  read.loaded(values, storable);
}

std::vector<model::Evidence> Reader::weigh(const model::Reading& reading,
                                           const std::vector<model::ShardReading>& shards, std::size_t keys) {
  std::vector<model::Evidence> evidences(keys, {.time = reading.time});
  attempt([&] { evidences = watermarks_.weigh(reading, shards, keys); });
  return evidences;
}

bool Reader::catch_up(std::string_view key, Duration patience) {
  const Clock& clock = patience_.clock;
  const Instant deadline = clock.now() + patience;
  const model::Level latest{.kind = model::Level::Kind::latest, .position = barrier_.take(deadline)};
  for (;;) {
    const model::Look look = store_.look({&key, 1}, true);
    const model::Evidence evidence = weigh(look.reading, look.shards, 1).front();
    const model::Verdict verdict = judge(latest, evidence, key);
    if (verdict != model::Verdict::soon || clock.now() >= deadline) return verdict == model::Verdict::fresh;
    wait_for({key, {}, evidence.parsed->text}, store_, clock, deadline);
  }
}

Loan Reader::lend(std::string_view key, std::string_view lease, const model::Level& level, Millis window,
                  const std::optional<model::Origin>& too_old) {
  const bool renews = too_old && (level.renews() || level.rules_out(too_old->kind));
  const model::Claims claims =
      store_.lease({&key, 1}, lease, window, renews ? std::optional(too_old->time) : std::nullopt);
  if (!is_followed(level, weigh(claims.reading, claims.shards, 1).front())) store_.release({&key, 1}, lease);
  if (claims.keys.front() == model::Claim::unusable) return Loan::unusable;
  // Where no value that is cached would do for this client, it must load, under a lease that will store nothing.
  return claims.keys.front() == model::Claim::busy && (!too_old || renews) ? Loan::busy : Loan::granted;
}

bool Reader::take_back(std::string_view key, std::string_view lease, const model::Value& value, Millis ttl,
                       Micros lent) {
  const model::Fill fill{
      key, &value, ttl, {model::Origin::Kind::loaded, lent, model::Evidence{.last = watermarks_.last()}.basis()}, ttl};
  return store_.fill({&fill, 1}, lease) == 1;
}

void Reader::invalidate(std::span<const std::string> keys) {
  // The next fill may come from a replica, which must have the change although the follower has yet to see it.
  const std::optional<model::Position> barrier = barrier_.take(patience_.clock.now() + options_.timeout);
  // Before Redis has dropped a key, it could be copied again. If the call fails, Redis may have done so all the same.
  const auto forget = [&] {
    for (std::size_t index = 0; options_.near != nullptr && index < keys.size(); ++index)
      options_.near->forget(keys[index]);
  };
  try {
    store_.invalidate(keys, barrier);
  } catch (const Error&) {
    forget();
    throw;
  }
  forget();
  if (options_.barrier && !barrier) {
    throw NoBarrier(
        "the keys were dropped, but the position source gave no position. A replica may fill them with old rows until "
        "the follower catches up.");
  }
}

std::optional<model::Position> Reader::query_barrier() {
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

}  // namespace freshet::reader
