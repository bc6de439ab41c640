#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/store/backlog.h"
#include "redis/client/client.h"
#include "redis/store/durability.h"

namespace freshet::redis {

struct BacklogState {
  std::uint64_t entries = 0;
  std::uint64_t dead_letters = 0;
  std::uint64_t bytes = 0;  ///< Of both.
  std::optional<model::EntryId> oldest;
  std::optional<model::EntryId> newest;
  std::optional<model::EntryId> last_refused;  ///< The id that the newest dead letter had in the backlog.
  Micros time{0};
};

/// The keys of one follower's backlog, which share a cluster slot, and the commands that a gateway sends to them.
class BacklogKeys {
 public:
  explicit BacklogKeys(std::string_view name);

  struct Terms {
    std::string_view run;  ///< The run_id of the server that the command goes to.
    std::uint64_t most_bytes = 0;
  };

  /// Writes of which all or none are to be deferred.
  using Request = std::vector<const model::KeyWrite*>;

  /// Adds a command that appends the writes and sets their overlays. Its reply has for each request the id of its first
  /// write, or nil if there was no room.
  void add_defer(Pipeline& pipeline, std::span<const Request> requests, const Terms& terms) const;

  /// Adds a command that reads the overlays of `keys`. It must go before the one that reads their values.
  void add_overlays(Pipeline& pipeline, model::FillStore::Keys keys) const;

  /// The pending write that an element of that reply shows, if any. Throws FormatError.
  static std::optional<model::Value> read_overlay(const Reply& reply);

  /// Adds the commands that read the state, in one atomic step, and reads their replies. That throws Error.
  void add_state(Pipeline& pipeline) const;
  static BacklogState read_state(std::span<const Reply> replies);

  /// Begins a script that is given these keys, in this order.
  void begin_script(Pipeline& pipeline, std::string_view script, std::size_t arguments) const;

  std::string state;
  std::string stream;
  std::string overlay;
  std::string dead;
  std::string latest;  ///< For each key whose last write to leave the stream was refused, the id of that dead letter.
  std::string turn;
};

struct DeadLetter {
  model::EntryId id;
  model::KeyWrite write;
  std::string reason;
};

/// What a retry did with a dead letter. It stays one unless it was queued.
enum class Retry {
  queued,
  gone,        ///< It was a dead letter no longer.
  superseded,  ///< A later write to its key is pending, or has left the backlog.
  unknown,     ///< Writes may have left the backlog without a record, and one of them may have superseded it.
};

/// It connects when it is first used. Calls throw Error. Thread-safe.
class Backlog final : public model::Backlog {
 public:
  Backlog(Endpoint endpoint, std::string_view name);

  std::vector<model::BacklogEntry> after(model::EntryId id, std::size_t count) override;
  void settle(const model::Settlement& settlement) override;

  /// Whether `flusher` has the turn, for `life` from now. That only saves work: nothing rests on it.
  bool take_turn(std::string_view flusher, Millis life);

  BacklogState state();

  /// Up to `count` dead letters, from `first` to `last`, which are written as for XRANGE.
  std::vector<DeadLetter> dead_letters(std::string_view first, std::string_view last, std::size_t count);

  /// Puts it at the end of the backlog, in one atomic step with the check that no later write has superseded it.
  Retry retry(const DeadLetter& letter, bool even_if_unknown);

  /// Returns false if it is a dead letter no longer.
  bool drop(const DeadLetter& letter);

  /// Of the server that has the backlog.
  Durability durability();

  /// Throws CommandError unless that server runs WAIT for this user.
  void try_wait();

  /// Why this Redis could lose the backlog while it is running; empty if it cannot.
  std::string eviction_problem();

 private:
  Client client_;
  BacklogKeys keys_;
};

}  // namespace freshet::redis
