#include "explorer/cast.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>

#include "explorer/checks.h"
#include "explorer/faults.h"
#include "explorer/functions.h"
#include "explorer/staged_database.h"
#include "explorer/staged_store.h"
#include "explorer/staged_tracker.h"
#include "explorer/write_behind.h"
#include "follower/applier.h"
#include "reader/reader.h"

namespace freshet::explorer {
namespace {

using namespace std::chrono_literals;
using Link = StagedStore::Link;

[[noreturn]] void play_follower(Stage& stage, World& world) {
  if (world.breaks(Breach::incarnation_reused)) stage.rig_draws();
  follower::ApplierOptions options{.sweep_rate = std::numeric_limits<std::uint32_t>::max(),
                                   .sample_every = StagedDatabase::kAlarmJump / 2,
                                   .advance_every = 0ms,
                                   .confirm_after = 0ms};
  const rules::Rules rules = staged_rules(world.scenario);
  for (;;) {
    stage.forget();
    stage.pause_early([&world] { return world.log_holder % 2 == 0; });
    try {
      const fakes::ManualClock clock;
      StagedStore store(stage, world, Link::single);
      StagedDatabase database(stage, world, clock);
      if (world.breaks(Breach::barrier_before_time)) store.before_time = [&] { database.take_barrier_early(); };
      database.has_other_work = [&store](bool on_a_timer) { return store.index_has_work(on_a_timer); };
      StagedMemoStore requests(stage, world, store);
      if (!world.scenario.callers.empty()) {
        options.memo = std::make_shared<const db::MemoSettings>();
        options.requests = &requests;
      }
      follower::Applier applier(rules, database, store, clock, options);
      for (;;) applier.step();
    } catch (const Error& error) {
      stage.record(fmt::format("starts again: {}", error.what()));
    }
  }
}

/// A process that uses the library. Each of its waits is one more look at Redis.
class Application {
 public:
  Application(Stage& stage, World& world, std::string name, reader::NearCache* near)
      : stage_(stage),
        world_(world),
        store_(stage, world, Link::pooled, std::move(name)),
        first_barrier_(world.end_of_log()),
        reader_(store_, clock_,
                {.barrier = [this] { return barrier(); },
                 .timeout = 1h,
                 .follower_wait = 1us,
                 .fill_wait = 1us,
                 .fill_window = 1h,
                 .near = near}) {}

  void write(Write write) {
    stage_.pause([&] { return !world_.locked(write); });
    const Commits id = world_.append(write);
    const std::vector<std::string> keys = world_.log.back().keys;
    stage_.record(fmt::format("logs {} at {}, which changes [{}]", spell(id), World::offset_of(world_.log.size() - 1),
                              fmt::join(keys, " ")));
    stage_.pause();
    if ((world_.lost & id) != 0) return;
    world_.reveal(id);
    world_.token = {world_.end_of_log(), world_.visible};
    stage_.record(fmt::format("commits {}: it is visible", spell(id)));
    if (!world_.scenario.writers_invalidate) return;
    try {
      reader_.invalidate(keys);
      world_.invalidated |= id;
    } catch (const Error&) {
      stage_.record("gives up on invalidating");
    }
    if (world_.near) world_.near->note_forgetting();
  }

  void read(const Read& read) {
    static constexpr std::array kLevels{"eventual", "within 1s", "after", "latest"};
    stage_.pause_early();
    const Promise promise(world_, read.level);
    model::Level level{.kind = read.level, .age = 1s};
    if (read.level == model::Level::Kind::after) level.position = world_.token.position;
    std::optional<Commits> snapshot;
    if (world_.breaks(Breach::snapshot_before_lease)) snapshot = world_.visible;
    stage_.record(fmt::format("begins to read at {}", kLevels.at(static_cast<std::size_t>(read.level))),
                  fmt::format("{} {} {}", promise.text(), snapshot.value_or(0),
                              level.position ? level.position->era + std::to_string(level.position->offset) : ""));
    try {
      const auto loader = [&](const reader::LoadRequest& request) { return load(request, snapshot); };
      const std::vector<model::Value> values = read.aside ? read_aside(read, level)
                                               : read.glance == Glance::none
                                                   ? reader_.read(read.keys, loader, level, 100h)
                                                   : read_through(read, level, loader);
      // A near hit has taken no step.
      stage_.end_early_pause();
      for (std::size_t index = 0; index < values.size(); ++index) {
        stage_.record(fmt::format("returns {} for {}", values[index].value_or("no row"), read.keys[index]));
        promise.check(read.keys[index], values[index]);
      }
    } catch (const Error&) {
      stage_.record("passes the loader's error on");
    }
  }

 private:
  /// As the gateway begins a read, and goes on with it until it awaits a load.
  reader::Read begin_in_gateway(const Read& read, const model::Level& level) {
    reader::Read begun = reader_.begin(read.keys, {level, !read.aside, 100h, 1h});
    model::Look look = store_.look(read.keys, true);
    const model::Evidence evidence = watermarks_.weigh(look.reading);
    for (std::size_t index = 0; index < read.keys.size(); ++index) {
      model::Seen& seen = look.keys[index];
      if (read.glance == Glance::value_only) seen = model::Seen::of(std::move(seen.value), "");
      begun.glanced(index, std::move(seen), evidence);
    }
    reader_.await_hits(begun);
    return begun;
  }

  std::vector<model::Value> read_through(const Read& read, const model::Level& level, const reader::Load& load) {
    reader::Read begun = begin_in_gateway(read, level);
    reader_.finish(begun, load, /*most_keys=*/2);
    std::vector<model::Value> values;
    values.reserve(read.keys.size());
    for (std::size_t index = 0; index < read.keys.size(); ++index) values.push_back(begun.result(index).value.value());
    return values;
  }

  /// An application that finds no row SETs nothing, and so leaves its miss open.
  std::vector<model::Value> read_aside(const Read& read, model::Level level) {
    const std::string_view key = read.keys.front();
    level.needs_origin = true;
    if (!read.unasked) {
      if (const std::optional<model::Value> hit = begin_in_gateway(read, level).result(0).value) return {*hit};
      store_.open_miss(key);
    }
    query("a load");
    const model::Value value = world_.value_of(key, world_.visible);
    stage_.record(fmt::format("loads {} for {} by itself", value.value_or("no row"), key));
    if (value) store_.set(key, *value, read.unasked);
    return {value};
  }

  void query(std::string_view what) {
    stage_.pause();
    if (world_.lost_messages == 0 || stage_.choose(2) == 0) return;
    --world_.lost_messages;
    stage_.record(fmt::format("loses its query for {}", what));
    throw ConnectionError("the database did not answer");
  }

  model::Position barrier() {
    query("a barrier");
    model::Position position =
        world_.breaks(Breach::barrier_from_before_the_read) ? first_barrier_ : world_.end_of_log();
    stage_.record(fmt::format("takes the barrier {}", position.offset), position.era);
    return position;
  }

  /// What a replica has that has only just replayed `floor`; nothing if it may not serve the load.
  std::optional<Commits> replica_snapshot(const std::optional<model::Position>& floor) const {
    if (!world_.scenario.replica) return std::nullopt;
    if (world_.breaks(Breach::replica_not_checked)) return 0;
    if (!floor || floor->era != world_.end_of_log().era) return std::nullopt;
    const Commits replayed = world_.before(floor->offset);
    return (replayed & ~world_.visible) == 0 ? std::optional(replayed) : std::nullopt;
  }

  std::vector<model::Value> load(const reader::LoadRequest& request, std::optional<Commits> snapshot) {
    query("a load");
    const std::optional<Commits> replayed = replica_snapshot(request.replica_floor);
    std::vector<model::Value> values;
    for (const std::string_view key : request.keys) {
      values.push_back(world_.value_of(key, replayed.value_or(snapshot.value_or(world_.visible))));
      stage_.record(fmt::format("loads {} for {} from the {}", values.back().value_or("no row"), key,
                                replayed ? "replica" : "primary"));
    }
    return values;
  }

  Stage& stage_;
  World& world_;
  fakes::ManualClock clock_;
  StagedStore store_;
  model::Position first_barrier_;
  model::WatermarkParser watermarks_{[this] { return store_.read_manifest(); }};
  reader::Reader reader_;
};

template <class Item>
void cast_applications(Stage& stage, World& world, std::string_view kind, const std::vector<std::vector<Item>>& lists,
                       bool has_near, const std::function<void(Application&, const Item&)>& perform) {
  for (std::size_t index = 0; index < lists.size(); ++index) {
    const std::string name = fmt::format("{} {}", kind, index + 1);
    stage.add(name, Stage::Role::worker, [&stage, &world, &list = lists[index], name, has_near, perform] {
      Application application(stage, world, name, has_near ? &world.near->cache() : nullptr);
      for (const Item& item : list) perform(application, item);
    });
  }
}

}  // namespace

void cast(Stage& stage, World& world) {
  const Scenario& scenario = world.scenario;
  const auto come_to_rest = [&] {
    if (scenario.cold_start) return;
    world.lost_messages = 0;
    while (!stage.ready().empty()) stage.step(stage.ready().back());
    world.lost_messages = scenario.lost_messages;
  };
  stage.add("follower", Stage::Role::worker, [&] { play_follower(stage, world); });
  cast_announcer(stage, world);
  come_to_rest();
  // The first round has their shapes tracked.
  for (int round = 0; !scenario.callers.empty() && !scenario.cold_start && round < (scenario.cached ? 2 : 1); ++round) {
    std::vector<Call> first_calls;
    first_calls.reserve(scenario.callers.size());
    for (const std::vector<Call>& calls : scenario.callers)
      first_calls.push_back({.keys = calls.front().keys, .nested = calls.front().nested});
    cast_caller(stage, world, fmt::format("earlier {}", round), std::move(first_calls));
    come_to_rest();
  }
  if (scenario.cached && scenario.callers.empty()) {
    world.redis.lease(world.layout.keys, "earlier", 1h, {});
    for (const std::string_view key : world.layout.keys) {
      const model::Value value = world.value_of(key, 0);
      world.redis.fill({{{key, &value, 100h}}}, "earlier");
    }
    world.announce();
    come_to_rest();
  }
  if (scenario.near != Near::nobody) {
    NearProcess& near = world.near.emplace(world);
    stage.add("near feed", Stage::Role::worker, [&] { near.play_feed(stage); });
    come_to_rest();
    if (scenario.cached) near.warm();
    if (!scenario.copies_under_way) come_to_rest();
  }
  if (scenario.depositions > 0) stage.add("standby", Stage::Role::worker, [&] { play_follower(stage, world); });
  cast_applications<Write>(stage, world, "writer", scenario.writers,
                           scenario.near == Near::readers_and_writers && !world.breaks(Breach::own_write_not_forgotten),
                           &Application::write);
  cast_applications<Read>(stage, world, "reader", scenario.readers, scenario.near != Near::nobody, &Application::read);
  for (std::size_t index = 0; index < scenario.callers.size(); ++index)
    cast_caller(stage, world, fmt::format("caller {}", index + 1), scenario.callers[index]);
  cast_write_behind(stage, world);
  cast_faults(stage, world);
}

}  // namespace freshet::explorer
