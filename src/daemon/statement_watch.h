#pragma once

#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "cache/router_cache.h"
#include "daemon/diagnosis.h"

namespace freshet::daemon {

/// Finds the `write` and `delete` statements that a migration or a lost grant has broken, before a client does. It
/// looks when the schema changes, and now and then. Thread-safe.
class StatementWatch {
 public:
  StatementWatch(std::shared_ptr<const config::Config> config, const cache::RouterCache& routes)
      : config_(std::move(config)), routes_(routes), thread_([this](const std::stop_token& stop) { watch(stop); }) {}

  void reload(std::shared_ptr<const config::Config> config);
  std::vector<BrokenStatement> broken() const;

 private:
  void watch(const std::stop_token& stop);
  void take(std::vector<BrokenStatement> broken);

  mutable std::mutex mutex_;
  std::shared_ptr<const config::Config> config_;
  const cache::RouterCache& routes_;
  std::vector<BrokenStatement> broken_;
  std::jthread thread_;
};

}  // namespace freshet::daemon
