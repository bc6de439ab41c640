#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <thread>

#include "cache/read_through_cache.h"
#include "cache/router_cache.h"

namespace freshet::cache {

/// Loads keys again that the follower has dropped. It fills under leases like any reader, so it can be late, or skip a
/// key, but never store an old value. Thread-safe.
class Refresher {
 public:
  Refresher(const RouterCache& routes, ReadThroughCache& cache);

  /// Never waits. Keys for which the queue has no room are left to their next reader.
  void add(const std::string& rule, std::span<const std::string> keys);

 private:
  void serve(const std::stop_token& stop);
  void refresh(const std::string& rule, const std::set<std::string>& keys);

  const RouterCache& routes_;
  ReadThroughCache& cache_;
  std::function<void(const std::exception&)> report_;
  std::mutex mutex_;
  std::condition_variable_any added_;
  std::map<std::string, std::set<std::string>> queued_;  ///< By the name of the rule.
  std::size_t bytes_ = 0;
  std::jthread thread_;
};

}  // namespace freshet::cache
