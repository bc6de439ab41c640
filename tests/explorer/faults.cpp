#include "explorer/faults.h"

#include "model/guard.h"

namespace freshet::explorer {
namespace {

void tick(Stage& stage, World& world) {
  stage.pause();
  world.redis.clock += std::chrono::seconds(2);
  world.older_than_a_second = world.visible;
  ++world.alarms;
  stage.record("two seconds pass");
}

void evict(Stage& stage, World& world) {
  auto& items = world.redis.items;
  const std::string& prefix = world.scenario.evictable;
  const auto candidates = [&] {
    return static_cast<std::size_t>(
        std::ranges::count_if(items, [&](const auto& item) { return item.first.starts_with(prefix); }));
  };
  stage.pause([&] { return candidates() > 0; });
  const auto victim = std::next(items.lower_bound(prefix), static_cast<std::ptrdiff_t>(stage.choose(candidates())));
  stage.record("Redis evicts " + victim->first);
  // An idle follower finds out at its next write.
  if (victim->first.starts_with("freshet:freshet:")) ++world.alarms;
  items.erase(victim);
  world.evicted = world.scenario.has_cache_aside();
}

void expire_lease(Stage& stage, World& world) {
  const auto leased = [&world] {
    std::vector<std::string_view> keys = world.layout.keys;
    std::erase_if(keys, [&](auto key) { return world.redis.peek(key).state != model::Seen::State::leased; });
    return keys;
  };
  stage.pause([&] { return !leased().empty(); });
  const std::string key(leased().at(stage.choose(leased().size())));
  world.redis.items.erase(model::guard_key(key));
  stage.record("the lease on " + key + " expires");
}

void roll_back(Stage& stage, World& world) {
  stage.pause();
  const auto replica = world.redis.items;
  std::string contents;
  for (const auto& [key, item] : replica) contents += key + item.bytes;
  stage.record("Redis's replica stops receiving", contents);

  stage.pause();
  const bool proxied = stage.choose(2) == 1;
  world.redis.items = replica;
  world.redis.history += "+";
  world.redis_resets += proxied ? 0 : 1;
  world.rolled_back = true;
  for (Feed* feed : world.feeds) *feed = {.state = proxied ? Feed::State::silent : Feed::State::cut};
  if (world.near) world.near->cut(proxied);
  ++world.alarms;
  stage.record(proxied ? "Redis fails over, behind a proxy that keeps connections up" : "Redis fails over");
}

void swap_database(Stage& stage, World& world) {
  stage.pause();
  world.redis.items.clear();
  if (world.near) world.near->lose_keys_silently();
  ++world.alarms;
  stage.record("SWAPDB takes every key away");
}

void crash(Stage& stage, World& world) {
  stage.pause();
  world.crash();
  stage.record("the database crashes, and has lost " + spell(world.lost));
}

void depose(Stage& stage, World& world) {
  stage.pause([&] { return world.log_holder % 2 == 1; });
  ++world.log_holder;
  stage.record("the database takes the log from the leader");
}

void lose_tracking(Stage& stage, World& world) {
  stage.pause([&] { return !world.feeds.empty() || world.near; });
  if (world.near) world.near->cut(false);
  for (Feed* feed : world.feeds) *feed = {.state = Feed::State::cut};
  stage.record("Redis closes the tracking connection");
}

}  // namespace

void cast_faults(Stage& stage, World& world) {
  const Scenario& scenario = world.scenario;
  const auto add = [&](int times, void (*fault)(Stage&, World&)) {
    if (times == 0) return;
    stage.add("(world)", Stage::Role::fault, [&stage, &world, times, fault] {
      for (int done = 0; done < times; ++done) {
        fault(stage, world);
        world.announce();
      }
    });
  };
  add(scenario.ticks, tick);
  add(scenario.evictions, evict);
  add(scenario.lease_expiries, expire_lease);
  add(scenario.rollbacks, roll_back);
  add(scenario.swaps, swap_database);
  add(scenario.crashes, crash);
  add(scenario.depositions, depose);
  add(scenario.tracking_losses, lose_tracking);
}

}  // namespace freshet::explorer
