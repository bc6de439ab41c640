#include "redis/store/misses.h"

#include <array>

#include "base/error.h"
#include "model/guard.h"
#include "redis/scripts/begin_write.lua.h"
#include "redis/scripts/blind_miss.lua.h"
#include "redis/scripts/end_write.lua.h"
#include "redis/scripts/miss.lua.h"
#include "redis/store/commands.h"

namespace freshet::redis {
namespace {

// In the order of their enumerations.
constexpr std::array<std::string_view, 7> kStandings{"unasked",   "unchanged", "answer", "repeated",
                                                     "continued", "suspect",   "torn"};
constexpr std::array<const char*, 6> kEffects{"expire", "shrink", "erase", "change", "create", "replace"};
constexpr std::array<const char*, 4> kSources{"refused", "own", "edited", "loaded"};

std::string millis_text(Millis time) {
  return std::to_string(time.count());
}

const char* flag_text(bool flag) {
  return flag ? "1" : "0";
}

}  // namespace

void add_miss(Pipeline& pipeline, std::string_view key, Millis window, bool must_be_string,
              std::optional<Micros> hidden) {
  pipeline.add({"EVAL", embedded::miss_lua, "3", key, model::guard_key(key), model::misses_key(key), model::new_lease(),
                millis_text(window), millis_text(miss_memory(window)), flag_text(must_be_string),
                hidden ? std::to_string(hidden->count()) : ""});
}

void add_blind_miss(Pipeline& pipeline, std::string_view key, Millis window) {
  pipeline.add({"EVAL", embedded::blind_miss_lua, "1", model::misses_key(key), millis_text(window),
                millis_text(miss_memory(window))});
}

void add_write_begin(Pipeline& pipeline, std::string_view key, const WriteBegin& begin) {
  const std::string_view earlier = begin.follows_hit ? std::string_view("hit") : begin.continues;
  pipeline.add({"EVAL", embedded::begin_write_lua, "3", key, model::guard_key(key), model::misses_key(key),
                model::new_lease(), millis_text(begin.window), flag_text(begin.may_answer), flag_text(begin.partial),
                begin.begins_fill ? std::string_view("new") : earlier, begin.digest,
                millis_text(fill_pause(begin.window))});
}

model::WriteClaim write_claim_in(const Reply& reply) {
  const auto* const standing = std::ranges::find(kStandings, element(reply, 1).text);
  if (standing == kStandings.end()) throw FormatError("Redis sent a reply of an unexpected form");
  return {.witness = element(reply, 0).text,
          .standing = static_cast<model::Standing>(standing - kStandings.begin()),
          .exists = element(reply, 2).integer == 1,
          .missed = Millis(element(reply, 3).integer),
          .counted_since = Millis(element(reply, 4).integer),
          .deletes = element(reply, 5).integer};
}

std::vector<std::string> write_end_command(std::string_view key, const WriteEnd& end) {
  return {"EVAL",
          std::string(embedded::end_write_lua),
          "3",
          std::string(key),
          model::guard_key(key),
          model::misses_key(key),
          kEffects.at(static_cast<std::size_t>(end.effect)),
          kSources.at(static_cast<std::size_t>(end.source)),
          end.claim.witness,
          std::to_string(end.claim.deletes),
          std::to_string(end.claim.missed.count()),
          end.basis,
          millis_text(end.ttl),
          millis_text(end.window),
          millis_text(miss_memory(end.window)),
          millis_text(end.tear),
          flag_text(end.lingers)};
}

}  // namespace freshet::redis
