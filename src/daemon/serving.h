#pragma once

#include <memory>
#include <optional>

#include "cache/refresher.h"
#include "config/reload.h"
#include "daemon/statement_watch.h"
#include "follower/deletes/invalidator.h"
#include "gateway/memo/memo_service.h"
#include "gateway/server.h"
#include "monitor/view.h"
#include "redis/tracking/near_feeds.h"

namespace freshet::daemon {

using SharedConfig = std::shared_ptr<const config::Config>;

/// What `run` does beside following the log, as far as the config calls for it: the gateway, refresh, and flushing the
/// backlog. Each works from construction to destruction, whether or not the servers are up.
class Serving {
 public:
  /// Throws Error if it cannot listen.
  Serving(const SharedConfig& config, db::SplitBrain split_brain, cache::RouterCache::Asks asks);

  /// Goes on with `config`, which is the reload's. Throws Error, having changed no rule.
  void reload(const SharedConfig& config, const config::Reload& reload);
  /// Reads the gateway's certificate again. Throws ConfigError, having changed nothing.
  void reconfigure(const config::Config& config);

  /// For a follower of `config`'s rules.
  follower::Invalidator::Dropped refresh(const SharedConfig& config);

  /// For a monitor of `config`.
  monitor::Subject subject(const SharedConfig& config) const {
    return {config, server_ ? &stats_ : nullptr, cache_ ? &cache_->loads() : nullptr,
            config->memo && memo_ ? &memo_->memoizer() : nullptr};
  }

  /// Thread-safe.
  monitor::ProcessState state() const;

 private:
  void route(const SharedConfig& config, cache::RouterCache::Asks asks);
  /// Makes new write-behind writes wait, and returns once all earlier ones are in SQL. Throws Error.
  void drain_backlog();

  db::SplitBrain split_brain_;
  MemoryBudget memory_;
  redis::Backlog backlog_;
  std::unique_ptr<redis::NearFeeds> near_;  ///< Null without a gateway.
  std::unique_ptr<cache::ReadThroughCache> cache_;
  std::optional<cache::RouterCache> routes_;
  cache::RuleStats stats_;
  std::optional<cache::Refresher> refresher_;
  std::optional<StatementWatch> statements_;
  std::optional<write_behind::FlushWorker> flush_worker_;
  std::optional<gateway::MemoService> memo_;
  std::optional<gateway::Server> server_;
};

std::unique_ptr<cache::ReadThroughCache> open_read_through_cache(const config::Config& config,
                                                                 db::SplitBrain split_brain = db::no_split_brain,
                                                                 MemoryBudget* memory = nullptr,
                                                                 reader::NearCache* near = nullptr);

/// `cache` must outlive what is made of the result.
cache::RouteSources route_sources(const SharedConfig& config, const cache::ReadThroughCache& cache);

}  // namespace freshet::daemon
