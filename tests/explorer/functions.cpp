#include "explorer/functions.h"

#include <fmt/ranges.h>

#include "base/random.h"
#include "base/text.h"
#include "explorer/checks.h"
#include "fakes/manual_clock.h"
#include "memo/memoizer.h"
#include "model/manifest.h"

namespace freshet::explorer {
namespace {

using namespace std::chrono_literals;

const std::string kRequestsKey = "freshet:freshet:requests";

/// A function's value is "item:1={A};item:2={};".
void add_results(std::string_view value, std::multimap<std::string, std::string>& results) {
  for (const std::string_view part : split(value, ';')) {
    if (!part.empty()) results.emplace(part.substr(0, part.find('=')), part.substr(part.find('=') + 1));
  }
}

model::ShapeTable stored_shapes(const World& world) {
  const model::Value manifest = world.redis.get(fakes::MemoryRedis::kManifestKey);
  return manifest ? model::Manifest::decode(*manifest).memo : model::ShapeTable();
}

class Caller {
 public:
  Caller(Stage& stage, World& world, const std::string& name)
      : stage_(stage),
        world_(world),
        store_(stage, world, StagedStore::Link::pooled, name),
        memo_store_(stage, world, store_),
        memoizer_({store_, memo_store_, memo_store_}, clock_,
                  {.name = "freshet",
                   .barrier = [this] { return barrier(); },
                   .timeout = 1h,
                   .follower_wait = 1us,
                   .window = 1h}) {}

  void call(const Call& call) {
    stage_.pause_early();
    const Promise promise(world_, call.level);
    model::Level level{.kind = call.level, .age = 1s};
    if (call.level == model::Level::Kind::after) level.position = world_.token.position;
    stage_.record(
        "begins a call",
        promise.text() + (level.position ? level.position->era + std::to_string(level.position->offset) : ""));
    try {
      std::multimap<std::string, std::string> results;
      add_results(evaluate(call, level, ""), results);
      stage_.record(fmt::format("returns {}", results));
      for (const auto& [key, value] : results) promise.check(key, value);
    } catch (const Error&) {
      stage_.record("runs its function uncached");
    }
  }

 private:
  model::Position barrier() {
    stage_.pause();
    model::Position position = world_.end_of_log();
    stage_.record(fmt::format("takes the barrier {}", position.offset), position.era);
    return position;
  }

  std::string evaluate(const Call& call, const model::Level& level, const std::string& parent) {
    const memo::Memoizer::Answer answer =
        memoizer_.look_up({.name = fmt::format("{}{}", call.keys, call.nested), .level = level, .parent = parent});
    if (answer.kind == memo::Memoizer::Answer::Kind::hit) return answer.text;
    // One that does not wait any longer has its queries count for its caller.
    const bool has_lease = answer.kind == memo::Memoizer::Answer::Kind::lease;
    const std::string& token = has_lease ? answer.text : parent;
    std::string value = run_queries(call, token);
    if (!call.nested.empty())
      value += evaluate({.keys = call.nested}, level, world_.breaks(Breach::parent_not_told) ? "" : token);
    if (has_lease) memoizer_.store(token, "", value, 100h);
    return value;
  }

  std::string run_queries(const Call& call, const std::string& token) {
    std::string value;
    std::optional<Commits> snapshot;
    for (const std::string_view key : call.keys) {
      const auto declare = [&] {
        const std::string sql = fmt::format("select name from {} where id = {}", key.substr(0, 4), key.substr(5));
        memoizer_.reads(token, "", sql, {});
      };
      if (!world_.breaks(Breach::stamp_after_query)) declare();
      if (call.one_snapshot && !snapshot && !world_.breaks(Breach::snapshot_not_declared))
        memoizer_.snapshot(token, "");
      stage_.pause();
      if (!call.one_snapshot || !snapshot) snapshot = world_.visible;
      value += fmt::format("{}={};", key, world_.value_of(key, *snapshot & ~world_.lost).value_or("{}"));
      stage_.record("has read " + value, spell(call.one_snapshot ? *snapshot : 0));
      if (world_.breaks(Breach::stamp_after_query)) declare();
    }
    return value;
  }

  Stage& stage_;
  World& world_;
  fakes::ManualClock clock_;
  StagedStore store_;
  StagedMemoStore memo_store_;
  memo::Memoizer memoizer_;
};

}  // namespace

std::vector<std::string> StagedMemoStore::take(std::span<const std::string> stamps, Millis /*life*/) {
  std::vector<std::string> values;
  if (stamps.empty()) return values;
  const std::string fresh = world_.breaks(Breach::stamp_value_reused) ? "1" : model::fixed_hex(random_number());
  link_.send("stamps", true, [&] {
    for (const std::string& stamp : stamps) {
      if (!world_.redis.get(stamp)) world_.redis.set(stamp, fresh);
      stage_.record(fmt::format("finds {} as {}", stamp, values.emplace_back(world_.redis.get(stamp).value())));
    }
  });
  return values;
}

// Whether shapes are in use is for the scenario to say.
void StagedMemoStore::send(const model::Request& request) {
  if (request.kind != model::Request::kTrack) return;
  link_.send("request", true, [&] {
    world_.redis.set(kRequestsKey, world_.redis.get(kRequestsKey).value_or("") + hex(request.argument) + " ");
    ++world_.alarms;
    stage_.record("asks for a shape");
  });
}

std::vector<model::Request> StagedMemoStore::take() {
  std::vector<model::Request> requests;
  const std::string waiting = world_.redis.get(kRequestsKey).value_or("");
  world_.redis.items.erase(kRequestsKey);
  stage_.record(waiting.empty() ? "" : "takes the requests", waiting);
  for (const std::string_view item : split(waiting, ' '))
    requests.push_back({std::string(model::Request::kTrack), unhex(item)});
  for (const auto& [id, known] : stored_shapes(world_).shapes) {
    if (!world_.scenario.shapes_expire) requests.push_back({std::string(model::Request::kKeep), id});
  }
  return requests;
}

void cast_caller(Stage& stage, World& world, const std::string& name, std::vector<Call> calls) {
  stage.add(name, Stage::Role::worker, [&stage, &world, name, calls = std::move(calls)] {
    Caller caller(stage, world, name);
    for (const Call& call : calls) caller.call(call);
  });
}

std::multimap<std::string, std::string> valid_results(const World& world) {
  std::multimap<std::string, std::string> results;
  if (world.scenario.callers.empty()) return results;
  const model::ParsedShapes shapes(stored_shapes(world));
  const auto stands = [&](const auto& stamp) {
    return world.redis.get(stamp.first) == stamp.second && shapes.ids.contains(model::incarnation_of(stamp.first));
  };
  for (const auto& [key, item] : world.redis.items) {
    const auto entry = key.starts_with("freshet:freshet:memo:") ? memo::Entry::decode(item.bytes) : std::nullopt;
    if (entry && entry->value && std::ranges::all_of(entry->stamps, stands)) add_results(*entry->value, results);
  }
  return results;
}

}  // namespace freshet::explorer
