#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "lab/contenders/contender.h"
#include "lab/races/actor.h"
#include "lab/races/redis_state.h"
#include "lab/races/timeline.h"

namespace freshet::lab {

/// What some races need of a throwaway server.
struct Props {
  CommitHold* hold = nullptr;
  Replica* replica = nullptr;
};

/// One race of one strategy, on a row that nobody has written. Only one thing happens at a time: each call returns
/// when its step is over, and notes what the servers then have. The strategy's helper runs only where a call says so.
/// Calls throw Error.
class Stage {
 public:
  /// A read or a write that has begun.
  struct Part {
    std::string name;
    std::shared_ptr<Actor> actor;
    bool ended = false;
    Version floor = 0;  ///< What had been acknowledged when it began.
  };

  Stage(Site& site, const StrategyInfo& strategy, Contender& contender, RowId row, Props props);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  /// Lets those that are still halted go on, unobserved.
  ~Stage();

  void start_cached();
  void start_uncached();

  /// A write is three steps. One that the gateway only queues is over after the first.
  Part& begin_write(const std::string& name);
  void commit(Part& writer);
  void finish_write(Part& writer);
  void write(const std::string& name);

  /// In place of commit(). The helper runs from the first to the second.
  void commit_invisibly(Part& writer);
  void reveal(Part& writer);

  /// In place of finish_write().
  void abandon(const Part& writer);

  /// A read that loads halts before it stores. The other two return what was read.
  Part& begin_read(const std::string& name);
  Version finish_read(Part& reader);
  Version read(const std::string& name) { return finish_read(begin_read(name)); }

  /// Lets the helper do all that it has to.
  void run_helper();

  /// Whether the SQL of a write is the helper's to run, rather than a cache step.
  bool helper_commits() const { return strategy_.mechanism == Mechanism::write_behind; }

  void write_plain_sql();
  void pause_replica();
  void evict();
  void remember_redis();
  void roll_redis_back();

  /// Reads at once, lets all go quiet, reads again, and judges by what the reads returned.
  Timeline conclude();

 private:
  Part& cast(const std::string& name, std::function<Version()> work);
  static void advance(Part& part);
  void note_helper(std::string_view if_nothing_changed);
  Holdings look();
  void note(const std::string& actor, Step::Place place, std::string action, bool stale = false);
  const Holdings& held() const { return steps_.back().after; }

  Site& site_;
  const StrategyInfo& strategy_;
  Contender& contender_;
  RowId row_;
  Props props_;
  std::optional<LabTable> replica_;  ///< While it is paused.
  std::optional<RedisState> snapshot_;
  bool holding_ = false;
  Version acknowledged_ = 0;
  std::deque<Part> parts_;
  std::vector<Step> steps_;
};

}  // namespace freshet::lab
