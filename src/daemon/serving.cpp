#include "daemon/serving.h"

#include <algorithm>
#include <thread>

#include "cache/wary_servers.h"
#include "db/wrapped_write_session.h"
#include "drivers/drivers.h"

namespace freshet::daemon {
namespace {

/// A write to the wrong one of two writable hosts would be lost.
class FencedWrites final : public db::WrappedWriteSession {
 public:
  FencedWrites(std::unique_ptr<db::WriteSession> session, db::SplitBrain split_brain)
      : WrappedWriteSession(std::move(session)), split_brain_(std::move(split_brain)) {}

  std::vector<db::Written> begin(std::span<const db::Write> writes, Instant deadline) override {
    if (const std::string problem = split_brain_(); !problem.empty()) throw Error(problem);
    return WrappedWriteSession::begin(writes, deadline);
  }

 private:
  db::SplitBrain split_brain_;
};

std::unique_ptr<redis::NearFeeds> open_near(const config::Config& config) {
  if (!config.gateway) return nullptr;
  return std::make_unique<redis::NearFeeds>(redis::NearFeeds::Options{config.redis,
                                                                      config.name,
                                                                      std::chrono::seconds(1),
                                                                      {config.gateway->near_memory},
                                                                      log_now_and_then("reads go to Redis")});
}

Millis memo_ttl(const config::Config& config) {
  return config.memo ? config.memo->ttl : Millis(0);
}

}  // namespace

Serving::Serving(const SharedConfig& config, db::SplitBrain split_brain, cache::RouterCache::Asks asks)
    : split_brain_(std::move(split_brain)),
      memory_(config->gateway.value_or(config::GatewayOptions()).max_memory),
      backlog_(config->redis, config->name),
      near_(open_near(*config)) {
  route(config, asks);
  if (!config->gateway) return;
  const cache::OpenWriteSession open_session = [this, config](Instant deadline, bool yields) {
    return std::make_unique<FencedWrites>(drivers::open_write_session(*config, deadline, yields), split_brain_);
  };
  statements_.emplace(config, *routes_);
  flush_worker_.emplace(backlog_, write_behind::FlushTable(config->name, db::dialect_of(config->source_url)), *routes_,
                        *cache_, open_session);
  redis::Endpoint budgeted = config->redis;
  budgeted.budget = &memory_;
  memo_.emplace(budgeted, memo::Options{config->name, db::dialect_of(config->source_url),
                                        [this] { return cache_->least_barrier(); }, config->gateway->timeout});
  memo_->ttl = memo_ttl(*config);
  server_.emplace(gateway::Services{*config->gateway, config->redis, config->name, !config->replicas.empty(), *routes_,
                                    *cache_, near_->cache(), stats_, memory_, open_session, &*flush_worker_, &*memo_});
}

void Serving::route(const SharedConfig& config, cache::RouterCache::Asks asks) {
  const bool refreshes = std::ranges::any_of(config->rules, &rules::Rule::refresh);
  if (routes_) {
    routes_->replace(route_sources(config, *cache_), asks);
  } else if (config->gateway || refreshes) {
    cache_ = open_read_through_cache(*config, split_brain_, &memory_, near_ ? &near_->cache() : nullptr);
    routes_.emplace(route_sources(config, *cache_), asks);
  }
  if (refreshes && !refresher_) refresher_.emplace(*routes_, *cache_);
}

void Serving::reconfigure(const config::Config& config) {
  if (server_) server_->reconfigure(*config.gateway);
}

void Serving::reload(const SharedConfig& config, const config::Reload& reload) {
  const bool drains = server_ && reload.retires_write_behind;
  try {
    if (drains) drain_backlog();
    reconfigure(*config);
    route(config, reload.unchecked.empty() ? cache::RouterCache::Asks::later : cache::RouterCache::Asks::now);
  } catch (const Error&) {
    if (drains) server_->allow_deferring(true);
    throw;
  }
  if (drains) server_->allow_deferring(true);
  if (statements_) statements_->reload(config);
  if (memo_) memo_->ttl = memo_ttl(*config);
}

void Serving::drain_backlog() {
  const auto rest = [deadline = now() + std::chrono::seconds(3)] {
    if (now() >= deadline) {
      throw Error(
          "it takes write-behind from a rule, and the backlog could not be flushed first. See `freshet status`, and "
          "reload again once it has been.");
    }
    std::this_thread::sleep_for(Millis(5));
  };
  while (server_->allow_deferring(false)) rest();
  redis::BacklogState state = backlog_.state();
  for (const std::optional<model::EntryId> newest = state.newest; state.oldest && state.oldest <= newest;
       state = backlog_.state())
    rest();
}

follower::Invalidator::Dropped Serving::refresh(const SharedConfig& config) {
  if (!refresher_) return nullptr;
  return [this, config](std::size_t index, std::span<const std::string> keys) {
    if (const rules::Rule& rule = config->rules[index]; rule.refresh) refresher_->add(rule.name, keys);
  };
}

monitor::ProcessState Serving::state() const {
  monitor::ProcessState state{.problems = {split_brain_()}, .gateway_bytes = memory_.used()};
  if (near_) state.near = near_->cache().figures();
  for (const BrokenStatement& statement : statements_ ? statements_->broken() : std::vector<BrokenStatement>()) {
    state.problems.push_back(statement.message);
    state.broken_rules.insert(statement.rule);
  }
  return state;
}

std::unique_ptr<cache::ReadThroughCache> open_read_through_cache(const config::Config& config,
                                                                 db::SplitBrain split_brain, MemoryBudget* memory,
                                                                 reader::NearCache* near) {
  const config::GatewayOptions options = config.gateway.value_or(config::GatewayOptions());
  std::unique_ptr<db::LoadServers> servers =
      drivers::open_load_servers({config.source_url, config.replicas, options.sql_connections, options.timeout,
                                  std::min(options.timeout / 4, Millis(1000))});
  if (!config.replicas.empty()) servers = std::make_unique<cache::WaryServers>(std::move(servers));
  cache::ReadThroughOptions reading{
      config.redis,           config.name, options.sql_connections, options.timeout, options.max_load,
      std::move(split_brain), near};
  reading.redis.budget = memory;
  return std::make_unique<cache::ReadThroughCache>(reading, std::move(servers));
}

cache::RouteSources route_sources(const SharedConfig& config, const cache::ReadThroughCache& cache) {
  return {
      .rules = {config, &config->rules},
      .dialect = db::dialect_of(config->source_url),
      .open_source = [config](const std::stop_token& stop) { return drivers::open_source(*config, {.stop = stop}); },
      .read_manifest = [&cache] { return cache.string_store().read_manifest(); }};
}

}  // namespace freshet::daemon
