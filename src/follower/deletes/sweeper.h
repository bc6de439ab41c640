#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "base/clock.h"
#include "follower/pending_offsets.h"
#include "model/store/store.h"
#include "model/sweep_list.h"
#include "model/watermark.h"

namespace freshet::follower {

/// Drops the keys that patterns match, a page at a time, between the follower's other work. Everything that is asked
/// for during one round is merged into the next, so the cost to Redis does not grow with the number of requests.
class Sweeper {
 public:
  /// It scans no more than about `rate` keys a second on each shard; with `strays`, only in those slots.
  Sweeper(model::Store& store, const Clock& clock, std::uint32_t rate, model::StraySlots* strays = nullptr);

  // The commit that calls for a request must be visible before the request is made.
  void purge(const model::Purge& purge);
  void sweep(const model::SweepList& patterns);

  /// As sweep(), but the keys are already right, so neither the watermark nor promised() speaks of it.
  Ticket sweep_again(const model::SweepList& patterns);

  /// When step() next has something to do.
  std::optional<Instant> due() const;

  /// Does one page, if one is due.
  void step();

  /// The round that ends the last purge() or sweep(), and the last round that has ended.
  Ticket promised() const { return promised_; }
  Ticket finished() const { return finished_; }

  /// Puts in `mark` what has yet to be dropped.
  void list_pending(model::Watermark& mark) const;

  /// Of the round under way, from 0 to 1.
  double progress() const;

  /// How many keys the latest round has found.
  std::uint64_t found() const { return found_; }

 private:
  struct Round {
    std::set<model::Purge> purges;
    model::SweepList sweeps;
    model::SweepList delayed_deletes;

    bool empty() const { return purges.empty() && sweeps.empty() && delayed_deletes.empty(); }
  };
  enum class Pass { none, guards, values };

  Ticket next_ticket() const { return finished_ + (pass_ == Pass::none ? 1 : 2); }
  void begin_round();
  void sweep_page();
  void end_round();

  model::Store& store_;
  model::StraySlots* strays_;
  const Clock& clock_;
  Duration page_time_;
  Instant next_page_{};
  Round current_;
  Round next_;
  model::PatternSet patterns_;
  Pass pass_ = Pass::none;
  std::uint64_t cursor_ = 0;
  std::uint64_t found_ = 0;
  Ticket promised_ = 0;
  Ticket finished_ = 0;
};

}  // namespace freshet::follower
