#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cache/refresher.h"
#include "config/config.h"
#include "follower/deletes/invalidator.h"
#include "gateway/server.h"

namespace freshet::daemon {

/// What `run` does beside following the log, as far as the config calls for it: the gateway, refresh, and flushing the
/// backlog. Each works from construction to destruction. `config` must outlive this.
class Serving {
 public:
  /// Throws Error.
  explicit Serving(const config::Config& config);

  /// For the follower.
  follower::Invalidator::Dropped refresh();

  /// Null if there is no gateway.
  const cache::RuleStats* stats() const { return server_ ? &*stats_ : nullptr; }

 private:
  const rules::Rules& rules_;
  redis::Backlog backlog_;
  std::optional<cache::RouterCache> routes_;
  std::unique_ptr<cache::ReadThroughCache> cache_;
  std::optional<cache::RuleStats> stats_;
  std::optional<cache::Refresher> refresher_;
  std::optional<write_behind::FlushWorker> flush_worker_;
  std::optional<gateway::Server> server_;
};

std::unique_ptr<cache::ReadThroughCache> open_read_through_cache(const config::Config& config);

/// Each message has its fix.
struct ServingDiagnosis {
  std::vector<std::string> problems;  ///< It must not start.
  std::vector<std::string> refusals;  ///< Some requests will get an error, and the rest can be served.
  std::vector<std::string> warnings;
};

/// What keeps Serving from working as the config says. Changes nothing.
ServingDiagnosis diagnose_serving(const config::Config& config, db::Source& source, redis::Connection& cache);

}  // namespace freshet::daemon
