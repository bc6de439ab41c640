#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "base/clock.h"
#include "follower/deletes/round.h"
#include "follower/deletes/walks.h"
#include "follower/observer.h"

namespace freshet::follower {

/// Drops the keys that patterns match, a page at a time, between the follower's other work. It walks the index of keys
/// for a rule that has one, and scans Redis for the others, and neither waits for the other. Everything that is asked
/// for during one round is merged into the next, so the cost to Redis does not grow with the number of requests.
class Sweeper {
 public:
  /// Each walk takes no more than about `rate` keys a second on each shard. With `strays` it scans only those slots.
  /// `index` may be null.
  Sweeper(model::Store& store, const Clock& clock, std::uint32_t rate, model::StraySlots* strays = nullptr,
          KeyIndex* index = nullptr);
  Sweeper(const Sweeper&) = delete;
  Sweeper& operator=(const Sweeper&) = delete;

  // The commit that calls for a request must be visible before the request is made.
  void purge(const model::Purge& purge);
  void sweep(const model::SweepList& patterns);

  /// As sweep(), but the keys are already right, so neither the watermark nor promised() speaks of it.
  Ticket sweep_again(const model::SweepList& patterns);

  /// When step() next has something to do.
  std::optional<Instant> due() const;

  /// Does one page of each walk, if one is due.
  void step();

  /// The last purge() or sweep(), and the request up to which all are done.
  Ticket promised() const { return promised_; }
  Ticket finished() const;

  /// Puts in `mark` what has yet to be dropped.
  void list_pending(model::Watermark& mark) const;

  /// Adds the rules that have yet to lose all their keys.
  void list_whole(WholeSweeps& sweeps) const;

  /// The patterns of the rules that have been swept whole within the last minute, for having too many parts to keep.
  std::set<model::KeyPattern> merged() const;

  /// Of the scan under way, from 0 to 1.
  double progress() const;

  /// How many keys the latest scan has found.
  std::uint64_t found() const { return scanned_.found; }

 private:
  struct Lane {
    Walk& walk;
    Round current{};
    Round next{};
    Instant next_page{};
    std::uint64_t found = 0;

    bool idle() const { return current.empty() && next.empty(); }
  };

  Ticket request(Round round);
  void queue(Round round);
  bool is_indexed(const model::KeyPattern& whole) const;
  void reroute();
  void step(Lane& lane);
  void end_round(Lane& lane);

  model::Store& store_;
  KeyIndex* index_;
  const Clock& clock_;
  Duration page_time_;
  ScanWalk scan_walk_;
  IndexWalk index_walk_;
  Lane scanned_{scan_walk_};
  Lane indexed_{index_walk_};
  std::uint64_t routed_ = 0;  ///< The revision of the index that the lanes go by.
  std::uint64_t purged_ = 0;
  std::map<model::KeyPattern, Instant> merged_;
  Ticket requests_ = 0;
  Ticket promised_ = 0;
};

}  // namespace freshet::follower
