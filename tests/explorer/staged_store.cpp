#include "explorer/staged_store.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "explorer/staged_tracker.h"
#include "fakes/memory_misses.h"
#include "model/guard.h"
#include "model/watermark.h"

namespace freshet::explorer {
namespace {

using model::guard_key;

std::string summary(const std::string& watermark) {
  if (watermark.empty()) return "no watermark";
  const model::Watermark mark = model::Watermark::decode(watermark);
  return fmt::format("the watermark (begun {}, applied {}, {} to sweep)", mark.begun, mark.applied,
                     mark.purging.size() + mark.sweeping.size());
}

std::string summary(const model::Seen& seen) {
  using State = model::Seen::State;
  return seen.state == State::cached ? seen.value.value_or("no row") : seen.state == State::leased ? "leased" : "empty";
}

}  // namespace

StagedStore::StagedStore(Stage& stage, World& world, Link link, std::string owner)
    : stage_(stage),
      world_(world),
      link_(link),
      owner_(std::move(owner)),
      server_(world.redis.history),
      resets_(world.redis_resets) {
  if (link == Link::single) stage.record({}, server_ + std::to_string(resets_));
}

void StagedStore::send(std::string_view name, bool writes, const std::function<void()>& command) {
  enum Fate : std::size_t { answered, request_lost, reply_lost };
  stage_.pause();
  if (link_ == Link::single && resets_ != world_.redis_resets) throw ConnectionError("Redis closed the connection");
  const std::size_t fate = world_.lost_messages > 0 ? stage_.choose(writes ? 3 : 2) : answered;
  if (fate != request_lost) command();
  world_.announce();
  if (fate == answered) return;
  --world_.lost_messages;
  stage_.record(fmt::format("loses the {} {}", fate == reply_lost ? "reply to its" : "request for a", name));
  throw ConnectionError("Redis did not answer");
}

model::Checkpoint StagedStore::read_checkpoint() {
  model::Checkpoint found;
  send("checkpoint", false, [&] {
    found = world_.redis.read_checkpoint();
    stage_.record("reads " + summary(found.watermark), found.watermark + found.manifest);
  });
  return found;
}

bool StagedStore::replace_checkpoint(std::string_view expected, const model::Checkpoint& next) {
  bool wrote = false;
  send("new watermark", true, [&] {
    const bool same_server = server_ == world_.redis.history || world_.breaks(Breach::applied_on_another_server);
    wrote = same_server && world_.redis.replace_checkpoint(expected, next);
    if (wrote && world_.breaks(Breach::begun_lowered)) {
      world_.redis.set(fakes::MemoryRedis::kWatermarkKey, next.watermark);
    }
    stage_.record((wrote ? "stores " : "fails to store ") + summary(next.watermark));
  });
  if (!put_off_.empty()) unlink(std::exchange(put_off_, {}));
  return wrote;
}

void StagedStore::invalidate(std::span<const std::string> keys, const std::optional<model::Position>& begun) {
  const bool begun_last = world_.breaks(Breach::begun_raised_after_unlink);
  if (begun && world_.breaks(Breach::begun_raised_after_catch_up)) {
    overdue_begun_ = begun;
  } else if (begun && !begun_last) {
    raise_begun(*begun);
  }
  std::vector<std::string> guards;
  for (const std::string& key : keys) guards.push_back(guard_key(key));
  std::vector<std::string> values(keys.begin(), keys.end());
  if (world_.breaks(Breach::value_unlinked_before_guard)) std::swap(guards, values);
  if (world_.scenario.migrating) unlink(std::exchange(guards, {}));
  values.insert(values.begin(), guards.begin(), guards.end());
  if (world_.breaks(Breach::applied_before_unlink)) {
    put_off_.insert(put_off_.end(), values.begin(), values.end());
  } else {
    unlink(values);
  }
  if (begun && begun_last) raise_begun(*begun);
  if (!unlisted_.empty()) append_changes(std::exchange(unlisted_, {}));
}

// Where nobody reads the list, it would only multiply the states.
void StagedStore::record_changes(std::string_view entry, Millis /*keep*/) {
  if (!world_.scenario.has_cache_aside()) return;
  if (world_.breaks(Breach::change_listed_after_unlink) && world_.redis.changes()) {
    unlisted_ = entry;
  } else {
    append_changes(entry);
  }
}

void StagedStore::append_changes(std::string_view entry) {
  send("list of changes", true, [&] {
    world_.redis.record_changes(entry, {});
    stage_.record("lists what has changed");
  });
}

void StagedStore::unlink(const std::vector<std::string>& keys) {
  if (keys.empty()) return;
  send("delete", true, [&] {
    for (const std::string& key : keys) world_.redis.items.erase(key);
    stage_.record(fmt::format("unlinks {}", fmt::join(keys, " ")));
  });
}

void StagedStore::raise_begun(const model::Position& begun) {
  send("higher `begun`", true, [&] {
    world_.redis.raise_begun(begun);
    stage_.record(fmt::format("raises begun to {}", begun.offset));
  });
}

void StagedStore::raise_overdue_begun() {
  if (const std::optional<model::Position> begun = std::exchange(overdue_begun_, std::nullopt)) raise_begun(*begun);
}

std::unique_ptr<model::KeyTracker> StagedStore::track(const std::set<std::string>& /*prefixes*/) {
  return std::make_unique<StagedTracker>(stage_, world_, *this, feed_);
}

bool StagedStore::index_has_work(bool on_a_timer) const {
  if (!feed_) return on_a_timer && world_.scenario.rules != RuleSet::exact && world_.scenario.rules != RuleSet::none;
  return feed_->state == Feed::State::cut || (on_a_timer && !feed_->arrived.empty());
}

model::ScanPage StagedStore::scan(std::uint64_t cursor, std::string_view glob, std::size_t count) {
  model::ScanPage page;
  send("scan", false, [&] {
    if (world_.breaks(Breach::values_swept_before_guards)) {
      // Each pass is shown the keys of the other.
      const bool guards = model::is_own_key(glob);
      for (const std::string_view key : world_.layout.keys) {
        if (!world_.redis.get(guards ? std::string(key) : guard_key(key))) continue;
        page.keys.push_back(guards ? guard_key(key) : std::string(key));
      }
    } else {
      page = world_.redis.scan(cursor, glob, count);
    }
    stage_.record(fmt::format("scans {} and finds [{}]", glob, fmt::join(page.keys, " ")));
  });
  return page;
}

Micros StagedStore::time() {
  if (before_time) before_time();
  send("time", false, [&] {
    world_.redis.clock += Micros(1);
    stage_.record("reads the shard's clock", std::to_string(world_.redis.clock.count()));
  });
  return world_.redis.clock;
}

model::Look StagedStore::look(Keys keys, bool with_watermark) {
  model::Look look;
  const auto reading = [&] {
    look.reading = {world_.shown_watermark(), world_.redis.clock};
    stage_.record("sees " + summary(look.reading.watermark),
                  look.reading.watermark + std::to_string(look.reading.time.count()));
  };
  const bool reads_it_last = world_.breaks(Breach::value_read_before_watermark);
  send("read", false, [&] {
    look = world_.redis.look(keys, false);
    if (with_watermark && !reads_it_last) reading();
    for (std::size_t index = 0; index < keys.size(); ++index) {
      stage_.record(fmt::format("sees {} as {}", keys[index], summary(look.keys[index])),
                    look.keys[index].origin.guard(look.keys[index].lease.empty() ? "" : "leased"));
    }
  });
  if (with_watermark && reads_it_last) send("read", false, reading);
  return look;
}

model::Claims StagedStore::lease(Keys keys, std::string_view lease, Millis window, std::optional<Micros> outdated) {
  model::Claims claims;
  std::optional<std::string> earlier;
  if (world_.breaks(Breach::begun_read_before_lease)) earlier = look({}, true).reading.watermark;
  ++leases_;
  send("lease", true, [&] {
    claims = world_.redis.lease(keys, lease_name(keys.front(), lease), window, outdated);
    claims.reading.watermark = earlier.value_or(world_.shown_watermark());
    for (std::size_t index = 0; index < keys.size(); ++index) {
      const bool taken = claims.keys[index] == model::Claim::taken;
      stage_.record(fmt::format("{} {}", taken ? "leases" : "cannot lease", keys[index]),
                    claims.reading.watermark + std::to_string(claims.reading.time.count()));
    }
  });
  return claims;
}

std::size_t StagedStore::fill(std::span<const model::Fill> fills, std::string_view lease) {
  std::size_t stored = 0;
  send("fill", true, [&] {
    for (model::Fill fill : fills) {
      if (world_.breaks(Breach::age_counted_from_fill)) fill.origin.time = world_.redis.clock;
      if (world_.breaks(Breach::fill_without_lease)) world_.redis.set(guard_key(fill.key), lease_name());
      const std::size_t done = world_.redis.fill({&fill, 1}, lease_name(fill.key, lease));
      stored += done;
      stage_.record(
          fmt::format("{} {} with {}", done == 1 ? "fills" : "may not fill", fill.key, fill.value->value_or("no row")));
    }
  });
  return stored;
}

void StagedStore::release(Keys keys, std::string_view lease) {
  send("release", true, [&] {
    world_.redis.release(keys, lease_name(keys.front(), lease));
    stage_.record("releases its lease");
  });
}

void StagedStore::open_miss(std::string_view key) {
  ++leases_;
  send("miss", true, [&] {
    fakes::open_miss(world_.redis, key, lease_name());
    fakes::Misses misses = fakes::Misses::read(world_.redis, key).value();
    if (world_.breaks(Breach::suspects_forgotten)) misses.suspects = 0;
    misses.write(world_.redis, key);
    stage_.record(fmt::format("opens a miss of {}", key));
  });
}

model::WriteCircumstances StagedStore::read_changes(std::string_view key) {
  model::WriteCircumstances circumstances{.window_start = Micros(-1)};
  send("list of changes", false, [&] {
    const auto entries = world_.redis.changes();
    model::RecentChanges changes;
    for (std::size_t index = 0; entries && index < entries->size(); ++index) {
      if (index > 0 || !entries->front().first_run) changes.add((*entries)[index], Micros(1));
    }
    circumstances.changed = !entries || changes.changed_since(key, Micros(1));
    if (world_.evicted && !world_.breaks(Breach::evictions_not_noticed)) circumstances.loss = model::Loss::evictions;
    stage_.record(fmt::format("reads that {} has {}changed", key, circumstances.changed ? "" : "not "),
                  world_.evicted ? "evicted" : "");
  });
  return circumstances;
}

void StagedStore::set(std::string_view key, std::string_view value, bool follows_hit) {
  std::optional<model::WriteCircumstances> circumstances;
  if (world_.breaks(Breach::list_read_before_witness)) circumstances = read_changes(key);
  model::WriteClaim claim;
  ++leases_;
  send("claim", true, [&] {
    claim = fakes::begin_set(world_.redis, key, value, lease_name());
    stage_.record(fmt::format("begins to set {}", key),
                  claim.witness + std::to_string(static_cast<int>(claim.standing)));
  });
  if (!circumstances) circumstances = read_changes(key);
  // An answer may come over another connection of a pool, which has read nothing.
  if (follows_hit) circumstances->last_read = model::LastRead::earlier;
  send("SET", true, [&] {
    if (world_.breaks(Breach::offer_without_witness)) world_.redis.set(guard_key(key), claim.witness);
    const bool kept = fakes::end_set(world_.redis, key, value, claim, judge_write(claim, *circumstances));
    stage_.record(fmt::format("{} {} to {}", kept ? "sets" : "may not set", key, value));
  });
}

// The rules never change here, so it does not matter when they are read.
std::string StagedStore::read_manifest() {
  std::string manifest = world_.redis.read_manifest();
  stage_.record({}, manifest);
  return manifest;
}

}  // namespace freshet::explorer
