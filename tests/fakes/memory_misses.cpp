#include "fakes/memory_misses.h"

#include <utility>

#include "model/guard.h"
#include "model/record.h"

namespace freshet::fakes {
namespace {

/// Of the witness or the lease; empty if there is neither.
std::string token_of(const MemoryRedis& redis, std::string_view key) {
  const std::string guard = redis.get(model::guard_key(key)).value_or("");
  if (!guard.starts_with(model::kWitnessPrefix)) return guard == model::kNoRow ? "" : guard;
  return guard.substr(0, guard.find('|')).substr(model::kWitnessPrefix.size());
}

/// Returns its token. An origin stays only while there is a value.
std::string see_to_witness(MemoryRedis& redis, std::string_view key, std::string_view fresh) {
  const std::string guard = model::guard_key(key);
  const std::string known = token_of(redis, key);
  std::string token = known.empty() ? std::string(fresh) : known;
  if (known.empty() || (!redis.get(key) && redis.get(guard) != known))
    redis.set(guard, std::string(model::kWitnessPrefix) + token);
  return token;
}

}  // namespace

std::optional<Misses> Misses::read(const MemoryRedis& redis, std::string_view key) {
  const model::Value text = redis.get(model::misses_key(key));
  if (!text) return std::nullopt;
  const model::Record record(std::string_view(*text).substr(0, text->size() - 1));
  return Misses{record.text(1), std::stoi(record.text(2)),   std::stoi(record.text(3)), std::stoi(record.text(4)),
                record.text(5), record.text(6) == "outdated"};
}

void Misses::write(MemoryRedis& redis, std::string_view key) const {
  std::string text;
  model::append_record(text, {"misses", witness, std::to_string(open), std::to_string(suspects), std::to_string(alike),
                              last_value, outdated ? "outdated" : "absent"});
  redis.set(model::misses_key(key), text);
  if (open == 0) redis.items.erase(model::misses_key(key));
}

std::string open_miss(MemoryRedis& redis, std::string_view key, std::string_view token) {
  std::string witness = see_to_witness(redis, key, token);
  Misses misses = Misses::read(redis, key).value_or(Misses());
  if (witness != misses.witness) misses = {witness, misses.open, misses.open};
  ++misses.open;
  misses.outdated = redis.get(key).has_value();
  misses.write(redis, key);
  return witness;
}

model::WriteClaim begin_set(MemoryRedis& redis, std::string_view key, std::string_view value, std::string_view token) {
  using enum model::Standing;
  model::WriteClaim claim{.witness = see_to_witness(redis, key, token)};
  std::optional<Misses> misses = Misses::read(redis, key);
  if (!misses) return claim;
  claim.standing = misses->witness != claim.witness ? suspect : answer;
  if (claim.standing == answer && misses->suspects > 0) {
    misses->alike = value == misses->last_value ? misses->alike + 1 : 1;
    misses->last_value = value;
    claim.standing = misses->alike > misses->suspects ? repeated : suspect;
  }
  if (claim.standing != suspect && std::exchange(misses->outdated, false) &&
      redis.peek(key).origin.kind != model::Origin::Kind::own) {
    redis.items.erase(std::string(key));
    see_to_witness(redis, key, token);
  }
  --misses->open;
  misses->write(redis, key);
  return claim;
}

bool end_set(MemoryRedis& redis, std::string_view key, std::string_view value, const model::WriteClaim& claim,
             model::WriteSource source) {
  using Kind = model::Origin::Kind;
  redis.items.erase(std::string(key));
  if (source == model::WriteSource::refused || token_of(redis, key) != claim.witness) {
    if (!token_of(redis, key).empty()) see_to_witness(redis, key, {});
    return false;
  }
  redis.set(key, value);
  const model::Origin origin{source == model::WriteSource::own ? Kind::own : Kind::loaded};
  redis.set(model::guard_key(key), origin.guard(claim.witness));
  return true;
}

}  // namespace freshet::fakes
