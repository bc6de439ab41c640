#include "daemon/following.h"

#include <thread>
#include <utility>

#include "audit/watch/watching.h"
#include "base/log.h"
#include "config/one_rule.h"
#include "daemon/serving.h"
#include "drivers/drivers.h"
#include "follower/follower.h"
#include "monitor/monitor.h"
#include "redis/preflight.h"
#include "redis/store/requests.h"
#include "redis/store/store.h"

namespace freshet::daemon {
namespace {

/// It has its own thread and connections, since the log piles up just when the follower cannot work.
void watch_retention(const config::Config& config, const std::stop_token& stop) {
  std::string unbounded;
  for (Duration pause{}; sleep_unless_stopped(pause, stop); pause = std::chrono::seconds(30)) {
    try {
      const std::optional<db::LogState> state =
          drivers::open_source(config, {.stop = stop})->log_state(config.retention_alarm);
      if (state && state->retained > config.retention_alarm) log::error("{}", state->retention_problem);
      if (!state || std::exchange(unbounded, state->unbounded) == state->unbounded) continue;
      if (!unbounded.empty()) log::warning("{}", unbounded);
    } catch (const Error& error) {
      log::debug("cannot look at the retained log: {}", error.what());
    }
  }
}

/// An ACL may have been narrowed along with the rules, and a purge that Redis refuses would stop the follower for good.
bool may_delete_keys(const config::Config& config, const model::KeyPattern& pattern) {
  redis::Connection connection(config.redis);
  const std::vector<std::string> others = preflight(connection, config.redis.is_cluster(), config.name, {});
  if (!others.empty()) throw ConnectionError(others.front());
  const std::string example = pattern.prefix + (pattern.rest.empty() ? "" : "1");
  return preflight(connection, config.redis.is_cluster(), config.name, {example}).empty();
}

std::unique_ptr<monitor::Monitor> open_monitor(const config::Config& config, const Serving& serving,
                                               const audit::Watch* watch) {
  if (!config.http) return nullptr;
  return std::make_unique<monitor::Monitor>(
      monitor::Subject{config.name, config.rules, db::dialect_of(config.source_url), config.retention_alarm,
                       serving.stats()},
      monitor::MonitorOptions{
          .listen = *config.http,
          .redis = config.redis,
          .open_source = [plain = std::make_shared<config::Config>(config::without_queries(config))](
                             const std::stop_token& stop) { return drivers::open_source(*plain, {.stop = stop}); },
          .watch = watch});
}

}  // namespace

std::vector<std::string> example_keys(const rules::Rules& rules) {
  std::vector<std::string> examples;
  for (const rules::Rule& rule : rules) {
    std::string& key = examples.emplace_back();
    for (const rules::KeyTemplate::Part& part : rule.key.parts()) {
      key += part.kind == rules::KeyTemplate::Part::Kind::literal ? part.text : "1";
    }
  }
  return examples;
}

std::vector<std::string> redis_problems(const config::Config& config, redis::Connection& connection) {
  return preflight(connection, config.redis.is_cluster(), config.name, example_keys(config.rules));
}

void follow_until_stopped(const config::Config& config, const FollowingOptions& options, const std::stop_token& stop) {
  const std::jthread alarm([&config](const std::stop_token& done) { watch_retention(config, done); });
  const std::unique_ptr<audit::Watching> watching = options.watch ? audit::watch_drops(config, stop) : nullptr;
  audit::Watch* const watch = watching ? &watching->watch() : nullptr;
  Serving serving(config);
  follower::Invalidator::Dropped dropped = serving.refresh();
  if (watch != nullptr) {
    dropped = [refresh = serving.refresh(), watch](std::size_t rule, std::span<const std::string> keys) {
      if (refresh) refresh(rule, keys);
      watch->changed(rule, keys);
    };
  }
  // It comes after the gateway and goes before it, so that /readyz never speaks for one that is not listening.
  const std::unique_ptr<monitor::Monitor> http = open_monitor(config, serving, watch);
  const follower::Servers servers{.database = [&] { return drivers::open_database(config, false, stop); },
                                  .store = [&] { return redis::open_store(config.redis, config.name); }};
  redis::Requests requests(config.redis, config.name);
  follow(config.rules, servers,
         {.takeover = {.keep_existing = options.keep_existing,
                       .may_delete = [&config](const auto& pattern) { return may_delete_keys(config, pattern); }},
          .sweep_rate = config.sweep_rate,
          .index_memory = config.index_memory,
          .dropped = dropped,
          .observer = http ? &http->observer() : nullptr,
          .requests = &requests},
         stop);
}

}  // namespace freshet::daemon
