#pragma once

#include <memory>
#include <utility>

#include "follower/barriers.h"
#include "follower/deletes/asked_purges.h"
#include "follower/deletes/deferred_drops.h"
#include "follower/deletes/invalidator.h"
#include "follower/deletes/stray_purger.h"
#include "follower/index/ancestor_finder.h"
#include "follower/log_translator.h"
#include "follower/lookup_holds.h"
#include "follower/observer.h"
#include "follower/pending_offsets.h"
#include "follower/reporter.h"
#include "follower/schema_watch.h"
#include "follower/shapes/shape_registry.h"
#include "follower/takeover/log_releaser.h"
#include "follower/takeover/takeover.h"
#include "follower/watermark_writer.h"
#include "model/store/requests.h"

namespace freshet::follower {

struct ApplierOptions {
  TakeoverOptions takeover;
  std::uint32_t sweep_rate = 200'000;
  std::size_t index_memory = std::size_t{512} << 20;
  Invalidator::Dropped dropped;
  /// How often `as_of` is sampled, which is about the shortest staleness that a reader can ask for and still hit.
  Duration sample_every = Millis(100);
  /// The least time between two writes of the watermark.
  Duration advance_every = Millis(1);
  /// The log is confirmed between once and twice this far behind the watermark. See LogReleaser.
  Duration confirm_after = Millis(5000);
  Observer* observer = nullptr;
  db::SplitBrain split_brain = db::no_split_brain;
  std::shared_ptr<const db::MemoSettings> memo;  ///< May be null.

  /// Is looked at with each sample, but only with `memo`, or while `max_staleness` holds a key back, or some rule has
  /// an index. May be null.
  model::Requests* requests = nullptr;
};

/// One term of a leading follower: commits in, invalidations out, and the watermark behind them.
/// It does all its work in step(), on the caller's thread. After an exception, make a new one on new connections.
class Applier : KeySink {
 public:
  /// Takes the lead. Throws as take_over() does.
  Applier(const rules::Rules& rules, db::Database& database, model::Store& store, const Clock& clock,
          const ApplierOptions& options);

  /// Waits for the log, no longer than until other work is due, and does a bounded amount of work.
  void step();

  const model::Watermark& watermark() const { return *watermark_writer_.watermark(); }

 private:
  Instant due() const;
  void purge(const Purges& purges) override;
  void mapped(std::span<const model::Entry> entries, rules::InvalidationBatch& invalidations) override;
  void completed(std::span<const model::Entry> entries, rules::InvalidationBatch& invalidations,
                 bool looked_up) override;
  bool drop(DeferredDrops::Drops& drops, bool wait);
  void release(model::Offset hurried = 0);
  void keep_shapes();
  void keep_index();
  void serve_requests();
  void raise_begun();
  void review();
  void advance();

  const rules::Rules& rules_;
  model::Store& store_;
  const Clock& clock_;
  ApplierOptions options_;
  WatermarkWriter watermark_writer_;
  std::optional<model::Watermark> earlier_;  ///< As the last leader left it.
  SchemaWatch watch_;
  Takeover takeover_;
  LogTranslator translator_;
  ShapeRegistry shapes_;
  LookupHolds holds_;
  DeferredDrops deferred_;
  KeyIndex index_;
  Invalidator invalidator_;
  AskedPurges asked_purges_;
  StrayPurger strays_;
  Barriers barriers_;
  AncestorFinder ancestors_;
  LogReleaser releaser_;
  PendingOffsets swept_;
  PendingOffsets resume_;

  Reporter reporter_;
  model::Offset applied_;
  model::Offset begun_ = 0;
  std::uint64_t stored_revision_ = 0;
  bool news_ = true;  ///< The watermark may have something new to say.
  Instant next_sample_{};
  Instant next_review_{};
  Instant advanced_{};
  Instant next_advance_{};
};

}  // namespace freshet::follower
