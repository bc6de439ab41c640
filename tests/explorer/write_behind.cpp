#include "explorer/write_behind.h"

#include <fmt/format.h>

#include "explorer/staged_store.h"
#include "fakes/manual_clock.h"
#include "reader/reader.h"
#include "write_behind/flusher.h"

namespace freshet::explorer {
namespace {

const std::string kDeferredKey = "row";

// A write's value is its place in the scenario's list, as one digit from 1.
bool is_poison(const World& world, char digit) {
  return world.scenario.deferred.at(static_cast<std::size_t>(digit - '1')) == Deferred::poison;
}

/// The last of the first `count` writes that SQL takes.
char last_good(const World& world, std::uint64_t count) {
  auto digit = static_cast<char>('0' + count);
  while (digit > '0' && is_poison(world, digit)) --digit;
  return digit;
}

/// One flusher's links to Redis and to the database.
class StagedFlush final : public model::Backlog, public model::FlushTarget {
 public:
  StagedFlush(Stage& stage, World& world)
      : stage_(stage), world_(world), store_(stage, world, StagedStore::Link::pooled) {}

  std::vector<model::BacklogEntry> after(model::EntryId id, std::size_t count) override {
    std::vector<model::BacklogEntry> entries;
    store_.send("batch", false, [&] {
      entries = world_.backlog.after(id, count);
      stage_.record(fmt::format("reads {} from the backlog", entries.size()),
                    entries.empty() ? "" : entries.front().id.text());
    });
    return entries;
  }

  void settle(const model::Settlement& settlement) override {
    store_.send("settling", true, [&] {
      world_.backlog.settle(settlement);
      stage_.record("settles up to " + settlement.last.text());
    });
    if (world_.breaks(Breach::overlay_removed_first)) store_.invalidate({&kDeferredKey, 1}, {});
  }

  void invalidate(std::span<const std::string> keys) {
    if (!world_.breaks(Breach::overlay_removed_first)) store_.invalidate(keys.first(1), {});
  }

  model::FlushMark read_mark(const std::string& generation) override {
    model::FlushMark mark;
    store_.send("mark", false, [&] {
      mark = world_.flush_mark;
      mark.generation = generation;
      stage_.record("reads the mark " + mark.pass.last.text(), mark.refusal);
    });
    return mark;
  }

  void commit(const model::FlushMark& from, const model::FlushMark& to,
              std::span<const model::BacklogEntry* const> writes, bool /*hurried*/) override {
    std::string digits;
    for (const model::BacklogEntry* entry : writes) digits += *entry->write.value;
    const bool apart = world_.breaks(Breach::mark_after_the_writes);
    bool moves = false;
    store_.send("commit", true, [&] {
      moves = world_.flush_mark.pass == from.pass || world_.breaks(Breach::mark_not_compared);
      const bool refused =
          moves && std::ranges::any_of(digits, [this](char digit) { return is_poison(world_, digit); });
      stage_.record(fmt::format("{} [{}]", refused ? "is refused" : moves ? "commits" : "is too late for", digits));
      if (refused) throw model::Refused("poison");
      if (moves) world_.flushed += digits;
      if (moves && !apart) move_mark(to);
    });
    if (moves && apart) store_.send("new mark", true, [&] { move_mark(to); });
  }

 private:
  void move_mark(const model::FlushMark& to) {
    world_.flush_mark = to;
    if (world_.breaks(Breach::refusal_not_marked)) world_.flush_mark.refusal.clear();
    stage_.record({}, "moved");
  }

  Stage& stage_;
  World& world_;
  StagedStore store_;
};

[[noreturn]] void play_flusher(Stage& stage, World& world) {
  for (;;) {
    stage.forget();
    stage.pause_early([&world] { return !world.backlog.entries.empty(); });
    try {
      StagedFlush links(stage, world);
      const fakes::ManualClock clock;
      write_behind::Flusher flusher(
          links, links, clock, [&links](std::span<const std::string> keys) { links.invalidate(keys); }, nullptr);
      while (flusher.step() != write_behind::Flusher::Progress::idle) {
      }
    } catch (const Error& error) {
      stage.record(fmt::format("starts again: {}", error.what()));
    }
  }
}

/// The gateway's order: the overlay, and then the cached or the loaded value.
void play_overlay_reader(Stage& stage, World& world, const std::string& name) {
  const fakes::ManualClock clock;
  StagedStore store(stage, world, StagedStore::Link::pooled, name);
  reader::Reader reader(store, clock, {.timeout = std::chrono::hours(1), .fill_window = std::chrono::hours(1)});
  const auto look_at_overlay = [&] {
    stage.pause();
    const std::optional<model::Value> shown = world.backlog.overlay(kDeferredKey);
    stage.record(shown ? "sees the overlay " + **shown : "sees no overlay");
    return shown;
  };
  const auto load = [&](const reader::LoadRequest&) {
    stage.pause();
    stage.record("loads " + world.flushed.substr(world.flushed.size() - 1));
    return std::vector<model::Value>{world.flushed.substr(world.flushed.size() - 1)};
  };
  stage.pause_early();
  const char required = last_good(world, world.backlog.appended);
  stage.record("begins to read", {&required, 1});
  const bool overlay_last = world.breaks(Breach::overlay_read_after_value);
  std::optional<model::Value> value = overlay_last ? std::nullopt : look_at_overlay();
  if (!value) value = reader.read({{kDeferredKey}}, load, {}, std::chrono::hours(1)).front();
  if (overlay_last) value = look_at_overlay().value_or(*value);
  if ((*value)->front() < required)
    world.violation = fmt::format("the write {} was acknowledged, but {} was read", required, **value);
}

}  // namespace

void cast_write_behind(Stage& stage, World& world) {
  const Scenario& scenario = world.scenario;
  if (scenario.deferred.empty()) return;
  if (scenario.cached) world.redis.set(kDeferredKey, "0");
  stage.add("client", Stage::Role::worker, [&stage, &world] {
    for (std::size_t place = 1; place <= world.scenario.deferred.size(); ++place) {
      stage.pause();
      world.backlog.defer({kDeferredKey, std::to_string(place)});
      stage.record(fmt::format("defers the write {}", place));
    }
  });
  for (int index = 1; index <= scenario.flushers; ++index) {
    stage.add(fmt::format("flusher {}", index), Stage::Role::worker, [&] { play_flusher(stage, world); });
  }
  for (int index = 1; index <= scenario.overlay_readers; ++index) {
    const std::string name = fmt::format("gateway {}", index);
    stage.add(name, Stage::Role::worker, [&stage, &world, name] { play_overlay_reader(stage, world, name); });
  }
}

void check_write_behind_at_rest(World& world) {
  const std::size_t count = world.scenario.deferred.size();
  std::string poison;
  for (char digit = '1'; digit < static_cast<char>('1' + count); ++digit)
    poison += is_poison(world, digit) ? std::string(1, digit) : "";
  std::string dead;
  for (const model::KeyWrite& write : world.backlog.dead) dead += *write.value;
  const std::string& flushed = world.flushed;
  const std::string last(1, last_good(world, count));
  if (std::ranges::adjacent_find(flushed, std::greater_equal()) != flushed.end() || !flushed.ends_with(last)) {
    world.violation = fmt::format("SQL has had the writes {}, of which the last should be {}", flushed, last);
  } else if (!world.backlog.overlays.empty() || world.redis.get(kDeferredKey).value_or(last) != last) {
    world.violation = "all is at rest, but a read would not give what SQL has";
  } else if (!std::ranges::includes(poison, dead) ||
             (poison.ends_with(static_cast<char>('0' + count)) && !dead.ends_with(poison.back()))) {
    // One that a later write replaces is never tried.
    world.violation = fmt::format("the dead letters are [{}], of the refusable [{}]", dead, poison);
  }
}

}  // namespace freshet::explorer
