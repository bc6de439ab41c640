#pragma once

#include <functional>
#include <optional>
#include <random>
#include <string>

#include "chaos/rig.h"
#include "chaos/traffic.h"

namespace freshet::chaos {

class Round;

struct Fault {
  std::string name;

  /// Does the harm, shows that it was done, calls Round::await_recovery(), and leaves the rig whole.
  std::function<void(Round&)> play;

  /// Whether Redis can lose keys. The counts of open misses are among them, so plain SETs have no guard then.
  bool loses_keys = false;
};

/// One fault under traffic, and the checks that follow. A broken promise fails the test; a wait in vain throws Error.
class Round {
 public:
  /// Prints a line of what it measured.
  static void play(Rig& rig, const Fault& fault, unsigned seed);

  Rig& rig;
  std::mt19937 random;
  Sql sql;
  support::History history;
  Traffic traffic;

  /// Call it once the fault is in place, or has been mended. Returns once the library has hits that cover a commit made
  /// after this call, and fails the test if that has taken too many steps.
  void await_recovery();

  /// Runs `freshet sync`, and fails the test if a key is stale then. Returns how many keys it looked at.
  std::size_t expect_no_stale_key();

  /// Returns once every write-behind write so far is in SQL.
  void flush() const;

  /// Runs `harm` while there are acknowledged write-behind writes that only Redis has.
  void with_a_backlog(const std::function<void()>& harm) const;

  /// Flushes, and runs `harm`. A write-behind write that is acknowledged meanwhile is not promised to be durable.
  void losing_entries(const std::function<void()>& harm);

  /// Runs `harm`, and fails the test if a purge is logged meanwhile.
  void expecting_no_purge(const std::function<void()>& harm) const;

  /// Adds to the round's line.
  void note(const std::string& text) { notes_ += "; " + text; }

 private:
  Round(Rig& the_rig, const Fault& fault, unsigned seed);

  /// Reads the rows from `first` on through the library, and returns the versions of those that were hits.
  std::map<int, Version> probe(int first, const Freshness& freshness);

  /// The first `freshet sync` that succeeds must be the end of the recovery: no key is stale, and new ones are kept.
  void expect_hits_after_one_sync();

  /// Says how long hits took to resume, and for how long `eventual` gave values that were outdated or lost by then.
  std::string time_recovery();

  void expect_no_lost_write();
  void expect_no_need_of_an_operator();

  Cache prober_;
  Instant loss_began_ = Instant::max();
  Instant loss_ended_;
  std::string notes_;
};

}  // namespace freshet::chaos
