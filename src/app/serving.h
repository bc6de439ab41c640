#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/config.h"
#include "follower/invalidator.h"
#include "gateway/refresher.h"
#include "gateway/server.h"

namespace freshet::app {

/// What `run` does beside following the log, as far as the config calls for it: the gateway, refresh, and flushing the
/// backlog. Each works from construction to destruction. `config` must outlive this.
class Serving {
 public:
  /// Throws Error.
  explicit Serving(const Config& config);

  /// For the follower.
  follower::Invalidator::Dropped refresh();

  /// Null if there is no gateway.
  const gateway::Tallies* tallies() const { return server_ ? &*tallies_ : nullptr; }

 private:
  const rules::Rules& rules_;
  redis::Backlog backlog_;
  std::optional<gateway::Routes> routes_;
  std::unique_ptr<gateway::Caches> caches_;
  std::optional<gateway::Tallies> tallies_;
  std::optional<gateway::Refresher> refresher_;
  std::optional<gateway::Flushing> flushing_;
  std::optional<gateway::Server> server_;
};

std::unique_ptr<gateway::Caches> open_caches(const Config& config);

/// Each message has its fix.
struct ServingDiagnosis {
  std::vector<std::string> problems;  ///< It must not start.
  std::vector<std::string> refusals;  ///< Some requests will get an error, and the rest can be served.
  std::vector<std::string> warnings;
};

/// What keeps Serving from working as the config says. Changes nothing.
ServingDiagnosis diagnose_serving(const Config& config, protocol::Source& source, redis::Connection& cache);

}  // namespace freshet::app
