#pragma once

#include <optional>
#include <string>

#include "fakes/memory_redis.h"
#include "model/write_claim.h"

namespace freshet::fakes {

// Guarded cache-aside on a MemoryRedis, as redis/store/misses.h has it. A seeded test holds it to what the real one
// does. Nothing in it grows older than the fill window, and its origins have no time.

struct Misses {
  std::string witness;
  int open = 0;
  int suspects = 0;
  int alike = 0;
  std::string last_value;
  bool outdated = false;

  static std::optional<Misses> read(const MemoryRedis& redis, std::string_view key);
  void write(MemoryRedis& redis, std::string_view key) const;
};

/// `token` is used if the key needs a new witness. Each returns the token of the one that it has.
std::string open_miss(MemoryRedis& redis, std::string_view key, std::string_view token);
model::WriteClaim begin_set(MemoryRedis& redis, std::string_view key, std::string_view value, std::string_view token);

/// The SET and its ending. Returns whether the value is kept.
bool end_set(MemoryRedis& redis, std::string_view key, std::string_view value, const model::WriteClaim& claim,
             model::WriteSource source);

}  // namespace freshet::fakes
