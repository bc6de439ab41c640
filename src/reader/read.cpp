#include "reader/read.h"

#include <algorithm>
#include <utility>

#include "base/random.h"
#include "model/guard.h"

namespace freshet::reader {

Millis jittered(Millis ttl) {
  return ttl - Millis(random_number() % static_cast<std::uint64_t>(ttl.count() / 10 + 1));
}

Read::Read(model::FillStore::Keys keys, ReadOptions options, Patience& patience, ReaderCounters& counters)
    : options_(std::move(options)),
      patience_(patience),
      counters_(counters),
      keys_(keys.size()),
      batch_end_(keys.size()),
      needs_barrier_(options_.level.kind == model::Level::Kind::latest),
      needs_recall_(options_.near != nullptr) {
  for (std::size_t index = 0; index < keys.size(); ++index) keys_[index].name = keys[index];
}

template <class Visit>
void Read::each(Step step, const Visit& visit) {
  std::size_t place = 0;
  for (Key& key : batch()) {
    if (key.next == step) visit(key, place++);
  }
}

Read::Step Read::step() const {
  Step first = Step::done;
  for (const Key& key : batch()) first = std::min(first, key.next);
  if (first == Step::done) return first;
  return needs_barrier_ ? Step::barrier : needs_recall_ && first == Step::look ? Step::recall : first;
}

std::vector<std::string_view> Read::keys() const {
  const Step next = step();
  const Step wanted = next == Step::recall ? Step::look : next;
  std::vector<std::string_view> names;
  names.reserve(batch().size());
  for (const Key& key : batch()) {
    if (key.next == wanted) names.push_back(key.name);
  }
  return names;
}

bool Read::awaits_load() const {
  return std::ranges::any_of(batch(), [](const Key& key) { return key.next != Step::done && !key.may_hit; });
}

bool Read::has_all_values() const {
  return std::ranges::all_of(keys_, [](const Key& key) { return key.value.has_value(); });
}

void Read::resume(std::size_t most_keys) {
  began_ = patience_.clock.now();
  behind_since_.reset();
  while (batch_begin_ < keys_.size() && keys_[batch_begin_].next == Step::done) ++batch_begin_;
  if (batch_begin_ >= batch_end_) {
    first_awaited_lease_.clear();
    has_waited_ = false;
  }
  bool only_misses = true;
  for (batch_end_ = batch_begin_; batch_end_ < keys_.size(); ++batch_end_) {
    const Key& key = keys_[batch_end_];
    if (key.next == Step::done) continue;
    if (most_keys-- == 0) break;
    only_misses = only_misses && key.next == Step::lease && !key.is_outdated;
  }
  // A lease finds out by itself whether a miss has been filled meanwhile. Anything else may have become a hit, and all
  // the keys that have not should share one load.
  for (Key& key : batch()) {
    if (!only_misses && key.next != Step::done) key.next = Step::look;
  }
  if (only_misses && batch_begin_ != batch_end_) lease_ = model::new_lease();
}

void Read::stop_loading() {
  options_.loads = false;
  batch_begin_ = 0;
  for (Key& key : keys_) {
    if (!key.value) key = {{}, key.name};
  }
}

void Read::took_barrier(std::optional<model::Position> barrier) {
  needs_barrier_ = false;
  options_.level.position = std::move(barrier);
}

void Read::recalled(std::span<std::optional<model::Value>> values) {
  needs_recall_ = false;
  each(Step::look, [&](Key& key, std::size_t place) {
    if (!values[place]) return;
    key.value = std::move(values[place]);
    key.next = Step::done;
    ++counters_.hits;
  });
}

// A token from before a crash or failover says nothing of this history, so the reader gets the most there is.
void Read::check_token(Evidences evidences) {
  model::Level& level = options_.level;
  if (level.kind != model::Level::Kind::after) return;
  needs_barrier_ = std::ranges::any_of(evidences, [&level](const model::Evidence& evidence) {
    return evidence.parsed && evidence.parsed->mark.era != level.position->era;
  });
  if (needs_barrier_) level.kind = model::Level::Kind::latest;
}

Decision Read::see(Key& key, model::Seen& seen, const model::Evidence& evidence) {
  const Decision decision = decide(options_.level, evidence, key.name, seen, options_.loads);
  if (decision == Decision::hit) {
    key.value.emplace(std::move(seen.value));
    key.is_from_store = true;
    key.next = Step::done;
    ++counters_.hits;
    return decision;
  }
  key.is_outdated = seen.state == model::Seen::State::cached;
  key.may_hit = key.is_outdated;
  key.evidence = evidence;
  if (key.is_outdated) key.cached = seen.origin;
  if (!key.is_outdated && !options_.loads) key.next = Step::done;
  return decision;
}

void Read::glanced(std::size_t index, std::optional<model::Seen> seen, const model::Evidence& evidence) {
  Key& key = keys_[index];
  if (!seen) {
    key.cached.emplace();
    return;
  }
  // The caller has no barrier, and its evidence may lack the manifest. Neither could make a hit of an empty key.
  if (see(key, *seen, evidence) == Decision::lease && options_.loads && !key.is_outdated) key.next = Step::lease;
}

void Read::looked(std::span<model::Seen> seen, Evidences evidences) {
  check_token(evidences);
  if (needs_barrier_) return;
  bool leases = false;
  each(Step::look, [&](Key& key, std::size_t place) {
    const Decision decision = see(key, seen[place], evidences[place]);
    if (key.next == Step::done) return;
    key.only_glanced = false;
    key.next = step_for(decision, seen[place].lease);
    key.awaited_lease = decision == Decision::await_fill ? std::move(seen[place].lease) : std::string();
    key.may_hit = key.may_hit && key.next == Step::pause && decision == Decision::await_follower;
    leases = leases || key.next == Step::lease;
  });
  if (leases) lease_ = model::new_lease();
}

void Read::look_failed() {
  each(Step::look, [this](Key& key, std::size_t) {
    key.next = step_for(Decision::bypass, {});
    key.evidence = {};
    key.may_hit = false;
  });
}

Read::Step Read::step_for(Decision decision, const std::string& lease) {
  if (decision == Decision::lease) return Step::lease;
  if (decision == Decision::await_fill && is_worth_waiting_for(lease)) return Step::pause;
  if (decision == Decision::await_follower && is_before(fall_behind(), patience_.follower_wait)) return Step::pause;
  return options_.loads ? Step::load : Step::done;
}

bool Read::is_worth_waiting_for(const std::string& lease) {
  if (patience_.overdue_leases.contains(lease)) return false;
  if (first_awaited_lease_.empty()) first_awaited_lease_ = lease;
  if (is_before(began_, patience_.fill_wait)) return true;
  // A lease that has only just replaced the one that was waited for may be in good hands.
  if (lease == first_awaited_lease_ && has_waited_) patience_.overdue_leases.add(lease);
  return false;
}

void Read::count_wait() {
  if (!std::exchange(has_waited_, true)) ++counters_.waits;
}

Instant Read::fall_behind() {
  if (!behind_since_) behind_since_ = patience_.clock.now();
  return *behind_since_;
}

Instant Read::await_follower() {
  count_wait();
  return end_of(fall_behind(), patience_.follower_wait);
}

// It needs all of its keys, so it may as well wait for one at a time. The wait for the follower is the first to run
// out.
Read::Pause Read::pause() const {
  Pause pause;
  for (const Key& key : batch()) {
    if (key.next != Step::pause) continue;
    if (key.awaited_lease.empty())
      return {{key.name, {}, key.evidence.parsed->text}, end_of(*behind_since_, patience_.follower_wait)};
    if (pause.awaited.lease.empty()) pause = {{key.name, key.awaited_lease}, end_of(began_, patience_.fill_wait)};
  }
  return pause;
}

void Read::paused() {
  count_wait();
  each(Step::pause, [](Key& key, std::size_t) { key.next = Step::look; });
}

std::optional<Micros> Read::outdated() const {
  std::optional<Micros> latest;
  for (const Key& key : batch()) {
    if (key.next == Step::lease && key.is_outdated) latest = std::max(latest.value_or(Micros(0)), key.cached->time);
  }
  return latest;
}

void Read::leased(std::span<const model::Claim> claims, Evidences evidences) {
  needs_recall_ = false;
  check_token(evidences);
  each(Step::lease, [&](Key& key, std::size_t place) {
    key.evidence = evidences[place];
    key.has_lease = claims[place] == model::Claim::taken;
    const bool waits = claims[place] == model::Claim::busy && is_before(began_, patience_.fill_wait);
    key.next = !key.has_lease && (waits || key.only_glanced) ? Step::look : Step::load;
  });
}

std::optional<model::Position> Read::replica_floor() const {
  std::optional<model::Position> highest;
  for (const Key& key : batch()) {
    if (key.next != Step::load) continue;
    const std::optional<model::Position> floor = model::replica_floor(options_.level, key.evidence, key.name);
    if (!floor || (highest && highest->era != floor->era)) return std::nullopt;
    if (!highest || floor->offset > highest->offset) highest = floor;
  }
  return highest;
}

std::optional<model::Position> Read::begin_load() {
  each(Step::load, [this](Key& key, std::size_t) { ++(key.has_lease ? counters_.misses : counters_.bypasses); });
  std::optional<model::Position> floor = replica_floor();
  // With a floor the follower is keeping up, and the value may be a replica's, whose age is unknown.
  dates_fills_ = options_.level.renews() && !floor;
  return floor;
}

void Read::loaded(std::span<model::Value> values, const std::vector<bool>& storable) {
  each(Step::load, [&](Key& key, std::size_t place) {
    key.value.emplace(std::move(values[place]));
    const bool stores = storable[place] && is_followed(options_.level, key.evidence);
    key.next = !key.has_lease ? Step::done : stores ? Step::fill : Step::release;
  });
  // The load was pause enough.
  each(Step::pause, [](Key& key, std::size_t) { key.next = Step::look; });
}

// Without a release, the next readers would wait for a fill that is not coming.
void Read::load_failed() {
  for (Key& key : batch()) key.next = key.next == Step::load && key.has_lease ? Step::release : Step::done;
}

void Read::released() {
  each(Step::release, [](Key& key, std::size_t) { key.next = Step::done; });
}

std::vector<model::Fill> Read::fills() const {
  std::vector<model::Fill> fills;
  for (const Key& key : batch()) {
    if (key.next != Step::fill) continue;
    model::Fill& fill = fills.emplace_back(model::Fill{key.name, &*key.value, jittered(options_.ttl)});
    if (!dates_fills_) continue;
    fill.origin = {*fill.value ? model::Origin::Kind::loaded : model::Origin::Kind::absent, key.evidence.time,
                   key.evidence.basis()};
    fill.origin_ttl = std::min(fill.ttl, std::chrono::ceil<Millis>(options_.level.age));
  }
  return fills;
}

void Read::filled(std::optional<std::size_t> stored) {
  each(Step::fill, [&](Key& key, std::size_t place) {
    key.next = Step::done;
    key.is_from_store = stored && place < *stored;
    if (stored) ++(key.is_from_store ? counters_.fills : counters_.refused_fills);
  });
}

}  // namespace freshet::reader
