#pragma once

#include <deque>
#include <memory>
#include <utility>

#include "follower/barriers.h"
#include "follower/invalidator.h"
#include "follower/observer.h"
#include "follower/schema_watch.h"
#include "follower/stray_purger.h"
#include "follower/takeover.h"
#include "protocol/gate.h"
#include "protocol/keeper.h"
#include "protocol/lookup_holds.h"
#include "protocol/milestones.h"

namespace freshet::follower {

struct ApplierOptions {
  TakeoverOptions takeover;
  std::uint32_t sweep_rate = 200'000;
  Invalidator::Dropped dropped;
  /// How often `as_of` is sampled, which is about the shortest staleness that a reader can ask for and still hit.
  Duration sample_every = Millis(100);
  /// The least time between two writes of the watermark.
  Duration advance_every = Millis(2);
  /// The log is confirmed this far behind the watermark, so that a Redis failover replays it instead of purging.
  Duration confirm_after = Millis(5000);
  Observer* observer = nullptr;
};

/// One term of a leading follower: commits in, invalidations out, and the watermark behind them.
/// It does all its work in step(), on the caller's thread. After an exception, make a new one on new connections.
class Applier {
 public:
  /// Takes the lead. Throws as take_over() does.
  Applier(const rules::Rules& rules, protocol::Database& database, protocol::Store& store, const protocol::Clock& clock,
          const ApplierOptions& options);

  /// Waits for the log, no longer than until other work is due, and does a bounded amount of work.
  void step();

  const protocol::Watermark& watermark() const { return *keeper_.watermark(); }

 private:
  Instant due() const;
  void pass_gate(std::vector<protocol::Entry> entries);
  void apply(const std::vector<protocol::Entry>& entries);
  void report(const std::vector<protocol::Entry>& entries, rules::Trail trail);
  void purge(const Purges& purges);
  void raise_begun();
  void review();
  void advance();
  void confirm();

  const rules::Rules& rules_;
  protocol::Database& database_;
  protocol::Store& store_;
  const protocol::Clock& clock_;
  ApplierOptions options_;
  protocol::Keeper keeper_;
  std::optional<protocol::Watermark> earlier_;  ///< As the last leader left it.
  SchemaWatch watch_;
  Takeover takeover_;
  protocol::Gate gate_;
  protocol::LookupHolds holds_;
  Invalidator invalidator_;
  StrayPurger strays_;
  Barriers barriers_;
  protocol::Milestones swept_;
  protocol::Milestones resume_;

  protocol::Offset applied_before_;  ///< By earlier leaders.
  protocol::Offset read_;            ///< Earlier commits have come from the log.
  protocol::Offset handled_;         ///< Earlier commits have passed the gate and had their keys dropped or queued.
  protocol::Offset applied_;
  protocol::Offset begun_ = 0;
  std::uint64_t stored_revision_ = 0;
  bool news_ = true;  ///< The watermark may have something new to say.
  Duration gate_pause_{};
  Instant next_gate_ = Instant::max();
  Instant next_sample_{};
  Instant next_review_{};
  Instant advanced_{};
  Instant next_advance_{};
  std::deque<std::pair<Instant, protocol::Offset>> to_confirm_;
};

}  // namespace freshet::follower
