#pragma once

#include <functional>
#include <string>

#include "cache/read_through_cache.h"
#include "cache/router_cache.h"
#include "cache/rule_stats.h"
#include "cache/write_through.h"
#include "config/gateway_options.h"
#include "write_behind/flush_worker.h"

namespace freshet::gateway {

class MemoService;

/// What a gateway is built on. All of it must outlive the gateway.
struct Services {
  config::GatewayOptions options;
  redis::Endpoint redis;
  std::string name;  ///< The follower's.
  bool has_replicas = false;
  const cache::RouterCache& routes;
  cache::ReadThroughCache& cache;
  std::reference_wrapper<cache::RuleStats> stats;
  MemoryBudget& memory;
  cache::OpenWriteSession open_write_session;
  const write_behind::FlushWorker* flush_worker = nullptr;  ///< There must be one if a rule writes behind.
  MemoService* memo = nullptr;

  reader::ReaderCounters& tally(const rules::Rule& rule) const { return stats.get().of(rule); }
};

}  // namespace freshet::gateway
