#include "explorer/checks.h"

#include "explorer/functions.h"

#include <fmt/format.h>

#include "model/watermark.h"

namespace freshet::explorer {
namespace {

using Kind = model::Level::Kind;

void require(World& world, std::string_view whose, std::string_view key, const model::Value& value, Commits required,
             Commits forbidden) {
  if (const Commits lacking = world.truth(key, required) & ~world.lost & ~commits_in(value)) {
    world.violation = fmt::format("{} {} lacks {}", whose, key, spell(lacking));
  } else if (const Commits undone = commits_in(value) & forbidden) {
    world.violation = fmt::format("{} {} has {}, which the crash undid", whose, key, spell(undone));
  }
}

/// A key of a rule in `deferred` need only have what is logged before that rule's own `applied`.
void require_of_cached(World& world, std::string_view whose, Commits required, const model::PatternSet& exempt,
                       const model::Deferrals& deferred) {
  for (const auto& [key, value] : valid_results(world)) require(world, whose, key, value, required, world.lost);
  for (const std::string_view key : world.layout.keys) {
    const model::Seen seen = world.redis.peek(key);
    if (seen.state != model::Seen::State::cached || exempt.matches(key)) continue;
    Commits of_key = required;
    for (const auto& [pattern, deferral] : deferred) {
      if (key.starts_with(pattern.prefix)) of_key &= world.before(deferral.applied);
    }
    require(world, whose, key, seen.value, of_key, world.lost);
  }
}

}  // namespace

Promise::Promise(World& world, Kind level) : world_(world), invalidated_(world.invalidated) {
  // Another process's near cache has yet to hear of a writer's own delete.
  if (world.scenario.near == Near::readers) invalidated_ = 0;
  if (level == Kind::within) required_ = world.older_than_a_second;
  if (level == Kind::after) required_ = world.token.commits;
  if (level == Kind::latest) required_ = world.visible | world.returned;
  if (level == Kind::latest || (level == Kind::after && world.token.position.era == world.end_of_log().era)) {
    forbidden_ = world.lost;
  }
}

void Promise::check(std::string_view key, const model::Value& value) const {
  // A Redis that goes back in time forgets a writer's own delete too. Only the levels outlive that.
  require(world_, "the value returned for", key, value, required_ | (world_.rolled_back ? 0 : invalidated_),
          forbidden_);
  world_.returned |= commits_in(value);
}

void check_watermark(World& world) {
  const std::string text = world.shown_watermark();
  if (text.empty()) return;
  const model::Watermark mark = model::Watermark::decode(text);
  if (mark.era != world.end_of_log().era) return;
  std::set<model::KeyPattern> pending = mark.sweeping;
  for (const model::Purge& purge : mark.purging) pending.insert(purge.pattern);
  require_of_cached(world, "the watermark vouches for it, but the cached", world.before(mark.applied),
                    model::PatternSet(pending), mark.deferred);
}

void check_at_rest(World& world) {
  const std::string text = world.redis.read_watermark();
  const model::Watermark mark = text.empty() ? model::Watermark() : model::Watermark::decode(text);
  // A delete that has been put off waits for time to pass, which it need not.
  if ((mark.deferred.empty() ? mark.swept_position() : mark.applied_position()) != world.end_of_log()) {
    world.violation = "all is at rest, but the watermark has not caught up";
  }
  require_of_cached(world, "all is at rest, but the cached", world.visible, {}, mark.deferred);
  for (const std::string_view key : world.layout.keys) {
    model::Value copy;
    if (world.near && mark.deferred.empty() && world.near->cache().find({key}, {}, copy) == model::Verdict::fresh)
      require(world, "all is at rest, but the copy of", key, copy, world.visible, world.lost);
  }
}

}  // namespace freshet::explorer
