#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "explorer/layout.h"
#include "explorer/near_process.h"
#include "explorer/scenario.h"
#include "explorer/shelves.h"
#include "explorer/stage.h"
#include "fakes/memory_backlog.h"
#include "fakes/memory_redis.h"

namespace freshet::explorer {

/// A set of commits, a bit for each. A cached value is the set of commits that have changed it.
using Commits = std::uint32_t;

struct Commit {
  Commits id = 0;
  Write write = Write::update_item;
  std::vector<std::string> keys;  ///< Those that it can change.
  std::optional<model::Change> logged;
};

/// What Redis announces on one tracking connection. A guard goes by its key's name.
struct Feed {
  enum class State {
    off,
    on,
    cut,
    silent  ///< It leads to a server that has been replaced.
  };

  State state = State::off;
  std::set<std::string> sent;
  std::set<std::string> arrived;
};

struct Token {
  model::Position position;
  Commits commits = 0;
};

/// The servers' state, which all actors share, and the truth that reads are judged by.
struct World {
  explicit World(const Scenario& chosen)
      : scenario(chosen), layout(Layout::of(chosen.rules)), lost_messages(chosen.lost_messages) {}

  const Scenario& scenario;
  const Layout& layout;
  int lost_messages;
  std::string violation;

  fakes::MemoryRedis redis;
  std::uint64_t redis_resets = 0;  ///< Each ends every connection.
  bool rolled_back = false;
  bool evicted = false;
  std::uint64_t alarms = 0;  ///< Each makes the follower's timers fire.
  std::vector<Feed*> feeds;
  std::optional<NearProcess> near;
  std::map<std::string_view, std::pair<model::Value, model::Value>> announced;  ///< Each key's value and guard.

  std::vector<Commit> log;
  std::uint64_t crashes = 0;
  model::Offset log_start = offset_of(0);
  std::uint64_t log_holder = 0;  ///< Counts the times that it was taken or let go: odd while a follower has it.
  Commits next_id = 1;
  Commits visible = 0;
  Commits lost = 0;
  std::map<std::string_view, Commits> changed_by;

  fakes::MemoryBacklog backlog;
  model::FlushMark flush_mark;
  std::string flushed = "0";  ///< The values that write-behind has given its row, in order.

  Commits older_than_a_second = 0;
  Commits invalidated = 0;  ///< By their writers.
  Commits returned = 0;     ///< To any reader.
  Token token{end_of_log()};

  bool breaks(Breach breach) const { return scenario.breach == breach; }
  static model::Offset offset_of(std::size_t index) { return 10 * (index + 1); }
  model::Position end_of_log() const;
  /// The commits that are logged before `offset`.
  Commits before(model::Offset offset) const;
  Commits made_by(Write write) const;
  bool shows(Write write) const { return (made_by(write) & visible) != 0; }

  /// Logs a commit, which is not visible yet.
  Commits append(Write write);
  void reveal(Commits id);
  /// Whether `write` must wait for a row lock.
  bool locked(Write write) const;
  void crash();
  Shelves shelves(Commits snapshot) const;

  /// Sends the feeds the keys that have been written or removed since the last call.
  void announce();

  /// Of `snapshot`, the commits that have changed `key`.
  Commits truth(std::string_view key, Commits snapshot) const;
  model::Value value_of(std::string_view key, Commits snapshot) const;
  /// The stored watermark, as readers get it.
  std::string shown_watermark();

  void describe(Fingerprint& fingerprint) const;
};

/// "{A,C}": commits are lettered in the order in which they were logged.
std::string spell(Commits commits);
Commits commits_in(const model::Value& value);

}  // namespace freshet::explorer
