#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "redis/client/client.h"
#include "redis/store/backlog.h"

namespace freshet::audit {

/// What Redis has for a key.
struct KeyState {
  enum class Kind {
    nothing,
    string,
    hash,
    absence,  ///< Its guard says that there is no such row.
    other,    ///< A list, a set or the like.
  };

  Kind kind = Kind::nothing;
  std::optional<Millis> ttl;  ///< Nothing if it never expires.
  std::uint64_t size = 0;     ///< In bytes, which for a hash is a guess.
  std::string value;          ///< For a hash, as in model/fields.h.
};

/// Redis, as the audit needs it. Only invalidate() and expire() write. Calls throw Error.
class Keyspace {
 public:
  using Keys = std::span<const std::string>;

  /// `name` is the follower's.
  Keyspace(const redis::Endpoint& endpoint, std::string_view name);

  /// All but the values.
  std::vector<KeyState> measure(Keys keys);

  /// Adds the values to what measure() gave. An entry that has gone since becomes `nothing`.
  void fetch(Keys keys, std::span<KeyState> entries);

  /// For each key, whether readers are shown a write that has yet to reach SQL.
  std::vector<bool> pending(Keys keys);

  /// Whether SQL has refused the latest write to `key` that has left the backlog.
  bool has_dead_letter(std::string_view key);

  void invalidate(Keys keys);

  /// Gives each key that still has no TTL one of up to `ttl`, and at least half of it, so that they do not go at once.
  void expire(Keys keys, Millis ttl);

 private:
  redis::Client client_;
  redis::BacklogKeys backlog_;
};

}  // namespace freshet::audit
