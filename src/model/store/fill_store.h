#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "model/origin.h"
#include "model/position.h"

namespace freshet::model {

/// Nothing means "no such row".
using Value = std::optional<std::string>;

/// A watermark's stored form, empty if there is none, and the shard's clock at some moment during the call.
struct Reading {
  std::string watermark;
  Micros time{0};
  std::string node;  ///< In a cluster, the id of the node that it was read from.
};

/// In a cluster there is no one Reading for a call, but one for the keys that each node has answered for. A key that
/// was redirected has none.
struct ShardReading {
  Reading reading;
  std::vector<std::size_t> keys;  ///< Their places in the call.
};

/// What a key and its guard hold.
struct Seen {
  enum class State { empty, leased, cached };

  State state = State::empty;
  Value value;
  std::string lease;  ///< A cached key has one while it is being loaded anew.
  Origin origin;

  static Seen of(Value value, std::string guard);
};

struct Look {
  Reading reading;
  std::vector<Seen> keys;
  std::vector<ShardReading> shards;
};

enum class Claim {
  taken,
  busy,      ///< The key is leased, or cached by now.
  unusable,  ///< The key holds another type of value.
  moving,    ///< Its slot is on its way to another node.
};

struct Claims {
  Reading reading;
  std::vector<Claim> keys;
  std::vector<ShardReading> shards;
};

struct Fill {
  std::string_view key;
  const Value* value = nullptr;
  Millis ttl{0};
  Origin origin;         ///< Unless it is unknown, it is left in the guard.
  Millis origin_ttl{0};  ///< For so long. "No such row" goes with it.
};

/// What a reader waits for: that another's lease on `key` ends, or else that the watermark of the key's shard moves.
struct Awaited {
  std::string_view key;
  std::string_view lease;
  std::string_view watermark;  ///< As the reader has seen it. It counts only if there is no `lease`.
};

/// Redis, as readers need it. Calls may reach different servers, so none relies on an earlier one. In a cluster, each
/// key has a step of its own. Calls have a deadline and throw Error; what a call that threw has done is unknown.
/// Thread-safe.
class FillStore {
 public:
  using Keys = std::span<const std::string_view>;

  virtual ~FillStore() = default;

  /// If `with_watermark`, it reads the watermark too: from the same server, and no later than the keys.
  virtual Look look(Keys keys, bool with_watermark) = 0;

  /// Puts `lease` in the guard of each key that is empty, for `window`, in one atomic step. Then reads the watermark.
  /// A guard that holds a witness counts as empty. With `outdated`, so does a cached key that nobody has leased, unless
  /// its Origin is later than that. Its value stays until the fill.
  virtual Claims lease(Keys keys, std::string_view lease, Millis window, std::optional<Micros> outdated) = 0;

  /// Stores each value only if `lease` is still in its key's guard, in one atomic step. Returns how many it stored.
  virtual std::size_t fill(std::span<const Fill> fills, std::string_view lease) = 0;

  /// Empties the guards that still hold `lease`.
  virtual void release(Keys keys, std::string_view lease) = 0;

  /// Blocks until `awaited` may have happened, for up to `patience`. Returns false if the store cannot wake it, so that
  /// the caller must poll. It does not throw.
  virtual bool await(const Awaited& /*awaited*/, Duration /*patience*/) { return false; }

  /// See Store::invalidate().
  virtual void invalidate(std::span<const std::string> keys, const std::optional<Position>& begun) = 0;

  /// The stored form of the Manifest; empty if there is none.
  virtual std::string read_manifest() = 0;
};

}  // namespace freshet::model
