#include "model/level.h"

#include <algorithm>

namespace freshet::model {
namespace {

// A follower whose watermark is older than this is dead or far behind, and not worth waiting for.
constexpr Micros kLiveFollowerAge = std::chrono::seconds(1);

bool is_recent(Micros time, const Evidence& evidence, Micros age) {
  // A time in the future means that the shard's clock was set back, so the age is unknown.
  return time != Micros(0) && time <= evidence.time && evidence.time - time < age;
}

bool younger_than(const Evidence& evidence, Micros age) {
  return is_recent(evidence.parsed->mark.as_of, evidence, age);
}

/// The verdict, if it does not turn on what the watermark has applied.
std::optional<Verdict> judge_by_origin(const Level& level, const Evidence& evidence, const Origin& origin) {
  using enum Origin::Kind;
  if (level.rules_out(origin.kind)) return Verdict::stale;
  if (origin.kind == own) return Verdict::fresh;
  if (!is_followed(level, evidence)) return Verdict::stale;
  if (level.kind == Level::Kind::eventual) return Verdict::fresh;
  if (level.kind == Level::Kind::within && origin.kind != unknown && is_recent(origin.time, evidence, level.age) &&
      origin.basis == evidence.basis()) {
    return Verdict::fresh;
  }
  return std::nullopt;
}

/// For a key that it speaks for.
Verdict judge_by_watermark(const Level& level, const Evidence& evidence, const std::optional<Deferral>& deferral) {
  if (level.kind == Level::Kind::within)
    return younger_than(evidence, level.age - deferral.value_or(Deferral()).lag) ? Verdict::fresh : Verdict::stale;

  const Watermark& mark = evidence.parsed->mark;
  if (!level.position || level.position->era != mark.era) return Verdict::stale;
  // A delete that has been put off is not about to come, so there is no point in waiting for it.
  if (deferral)
    return std::min(deferral->applied, mark.applied) >= level.position->offset ? Verdict::fresh : Verdict::stale;
  if (mark.applied >= level.position->offset) return Verdict::fresh;
  return younger_than(evidence, kLiveFollowerAge) ? Verdict::soon : Verdict::stale;
}

}  // namespace

bool Level::rules_out(Origin::Kind origin) const {
  using enum Origin::Kind;
  return is_asked() && (origin == own || origin == edited || (origin == unknown && needs_origin));
}

bool is_followed(const Level& level, const Evidence& evidence) {
  if (evidence.last && evidence.last->split_brain) return false;
  if (level.definition.empty()) return true;
  if (!evidence.last) return false;
  const auto found = evidence.last->definitions->find(level.definition);
  return found != evidence.last->definitions->end() && (found->second.empty() || found->second == level.meaning);
}

Verdict judge(const Level& level, const Evidence& evidence, std::string_view key, const Origin& origin) {
  if (const std::optional<Verdict> verdict = judge_by_origin(level, evidence, origin)) return *verdict;
  if (!evidence.parsed || !evidence.parsed->speaks_for(key)) return Verdict::stale;
  return judge_by_watermark(level, evidence, evidence.parsed->deferral_of(key));
}

Verdict judge(const Level& level, const Evidence& evidence, const Coverage& coverage, const Origin& origin) {
  if (const std::optional<Verdict> verdict = judge_by_origin(level, evidence, origin)) return *verdict;
  return coverage.is_spoken_for ? judge_by_watermark(level, evidence, coverage.deferral) : Verdict::stale;
}

std::optional<Position> replica_floor(const Level& level, const Evidence& evidence, std::string_view key) {
  const ParsedWatermark* parsed = evidence.parsed.get();
  // Only a key that the follower watches is invalidated again for the commits that the replica lacks.
  if (parsed == nullptr || !parsed->speaks_for(key)) return std::nullopt;

  Position floor{parsed->mark.era, parsed->mark.begun};
  if (level.kind == Level::Kind::eventual) return floor;
  // Where the watermark is too old for the key, only a load on the primary gives a value that counts by its own age.
  if (level.kind == Level::Kind::within) {
    const bool vouches = judge_by_watermark(level, evidence, parsed->deferral_of(key)) == Verdict::fresh;
    return vouches ? std::optional(floor) : std::nullopt;
  }
  if (!level.position || level.position->era != floor.era) return std::nullopt;
  floor.offset = std::max(floor.offset, level.position->offset);
  return floor;
}

}  // namespace freshet::model
