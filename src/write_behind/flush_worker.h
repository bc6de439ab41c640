#pragma once

#include <mutex>
#include <string>
#include <thread>

#include "cache/router_cache.h"
#include "cache/write_through.h"
#include "redis/store/backlog.h"
#include "write_behind/constraints.h"
#include "write_behind/flush_bell.h"
#include "write_behind/flush_table.h"
#include "write_behind/flusher.h"

namespace freshet::write_behind {

/// Runs a Flusher on a thread of its own, through any failure, whenever no other process is flushing. It stops when it
/// is destroyed, after a last moment of work. It leaves Redis alone until some rule writes behind.
class FlushWorker final : private model::FlushTarget {
 public:
  FlushWorker(redis::Backlog& backlog, FlushTable table, const cache::RouterCache& routes,
              cache::ReadThroughCache& cache, cache::OpenWriteSession open);

  FlushBell& bell() const { return bell_; }

  /// Why no more writes may be deferred; empty if they may. Thread-safe.
  std::string obstacle() const;

 private:
  model::FlushMark read_mark(const std::string& generation) override;
  void commit(const model::FlushMark& from, const model::FlushMark& to,
              std::span<const model::BacklogEntry* const> writes, bool hurried) override;
  Footprint footprint_of(const model::KeyPattern& keys);
  db::Write statement_of(const model::BacklogEntry& entry) const;

  void serve(const std::stop_token& stop);
  /// Returns how long to rest, or nothing after a failure.
  std::optional<Duration> try_round();
  Duration round();
  void give_up_turn();

  redis::Backlog& backlog_;
  FlushTable table_;
  const cache::RouterCache& routes_;
  Pool<db::WriteSession> session_;
  std::optional<Constraints> constraints_;  ///< Read in this round, since a migration may be what holds a write up.
  std::optional<Footprints> footprints_;    ///< Of the Router of this round.
  Micros round_began_{0};                   ///< By Redis's clock.
  SteadyClock clock_;
  Flusher flusher_;
  std::function<void(const std::exception&)> report_;
  std::string name_;
  Instant last_work_{};
  Instant next_review_{};
  mutable std::mutex mutex_;
  std::string obstacle_;
  mutable FlushBell bell_;
  std::jthread thread_;
};

}  // namespace freshet::write_behind
