#include "daemon/serving.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "cache/wary_servers.h"
#include "daemon/following.h"
#include "drivers/drivers.h"
#include "gateway/io/event_loop.h"
#include "gateway/preflight.h"
#include "write_behind/durability.h"
#include "write_behind/setup.h"

namespace freshet::daemon {
namespace {

void check_statements(const config::Config& config, ServingDiagnosis& diagnosis) {
  std::unique_ptr<db::WriteSession> session;
  for (const rules::Rule& rule : config.rules) {
    const bool loads = config.gateway || rule.refresh;
    for (const auto& [name, sql] : {std::pair("load", loads ? rule.load : std::nullopt),
                                    {"write", config.gateway ? rule.write : std::nullopt},
                                    {"delete", config.gateway ? rule.erase : std::nullopt}}) {
      if (!sql) continue;
      if (!session) session = drivers::open_write_session(config, now() + std::chrono::seconds(5), true);
      try {
        session->check(*sql, now() + std::chrono::seconds(5));
      } catch (const ConnectionError&) {
        throw;
      } catch (const Error& error) {
        (dynamic_cast<const db::RowSecurityError*>(&error) != nullptr ? diagnosis.refusals : diagnosis.problems)
            .push_back(fmt::format("{}: `{}` of the rule {} does not run: {}. Correct it.", rule.where, name,
                                   quoted(rule.name), error.what()));
      }
    }
  }
}

void check_durability(const config::Config& config, ServingDiagnosis& diagnosis) {
  redis::Backlog backlog(config.redis, config.name);
  const redis::Durability durability = backlog.durability();
  if (const std::string problem = write_behind::durability_problem(*config.gateway, durability); !problem.empty()) {
    // A replica that is away, as after a failover, must not keep the follower and the reads from starting.
    (durability.had_replica ? diagnosis.warnings : diagnosis.refusals).push_back(problem);
  }
  if (write_behind::replicas_to_await(*config.gateway, durability) == 0) return;
  try {
    backlog.try_wait();
  } catch (const redis::CommandError& error) {
    diagnosis.refusals.push_back(fmt::format(
        "write-behind waits for a replica with WAIT: {}. Allow that command, or set wait_replicas = 0 under [gateway].",
        error.what()));
  }
}

void check_rules(const config::Config& config, const db::Schema& schema, std::vector<std::string>& warnings) {
  const rules::Router router(config.rules, schema, db::dialect_of(config.source_url));
  for (const std::shared_ptr<const rules::Route>& route : router.routes()) {
    if (!route || (!config.gateway && !route->rule().refresh)) continue;
    if (!route->folds() || !route->spelling_queries().empty()) continue;
    warnings.push_back(
        fmt::format("{}: keys of the rule {} are never stored, since one row can go by several spellings and no table "
                    "in `on` shows the stored "
                    "one. Add the table that has the key's columns, without `via`.",
                    route->rule().where, quoted(route->rule().name)));
  }
}

}  // namespace

Serving::Serving(const config::Config& config) : rules_(config.rules), backlog_(config.redis, config.name) {
  const bool flushes = write_behind::writes_behind(config);
  if (const std::uint64_t left = flushes ? 0 : backlog_.state().entries; left > 0) {
    log::warning("Redis has {} for SQL, which only a config with write-behind flushes", counted(left, "write"));
  }
  const bool refreshing = std::ranges::any_of(config.rules, &rules::Rule::refresh);
  if (!config.gateway && !flushes && !refreshing) return;
  const db::Dialect dialect = db::dialect_of(config.source_url);
  routes_.emplace(config.rules, dialect,
                  [&config](const std::stop_token& stop) { return drivers::open_source(config, {.stop = stop}); });
  cache_ = open_read_through_cache(config);
  const cache::OpenWriteSession open_session = [&config](Instant deadline, bool yields) {
    return drivers::open_write_session(config, deadline, yields);
  };
  if (refreshing) refresher_.emplace(*routes_, *cache_);
  if (flushes)
    flush_worker_.emplace(backlog_, write_behind::FlushTable(config.name, dialect), *routes_, *cache_, open_session);
  if (!config.gateway) return;
  server_.emplace(gateway::Services{*config.gateway, config.redis, config.name, config.rules, !config.replicas.empty(),
                                    *routes_, *cache_, stats_.emplace(config.rules), open_session,
                                    flush_worker_ ? &*flush_worker_ : nullptr});
}

follower::Invalidator::Dropped Serving::refresh() {
  if (!refresher_) return nullptr;
  return [this](std::size_t rule, std::span<const std::string> keys) {
    if (rules_[rule].refresh) refresher_->add(rule, keys);
  };
}

std::unique_ptr<cache::ReadThroughCache> open_read_through_cache(const config::Config& config) {
  const config::GatewayOptions options = config.gateway.value_or(config::GatewayOptions());
  std::unique_ptr<db::LoadServers> servers =
      drivers::open_load_servers({config.source_url, config.replicas, options.sql_connections, options.timeout,
                                  std::min(options.timeout / 4, Millis(1000))});
  if (!config.replicas.empty()) servers = std::make_unique<cache::WaryServers>(std::move(servers));
  return std::make_unique<cache::ReadThroughCache>(
      cache::ReadThroughOptions{config.redis, config.name, options.sql_connections, options.timeout},
      std::move(servers));
}

ServingDiagnosis diagnose_serving(const config::Config& config, db::Source& source, redis::Connection& cache) {
  ServingDiagnosis diagnosis;
  std::vector<std::string>& problems = diagnosis.problems;
  if (config.gateway) problems = gateway::preflight(*config.gateway, cache, example_keys(config.rules));
  if (problems.empty() && write_behind::writes_behind(config)) {
    problems.push_back(redis::Backlog(config.redis, config.name).eviction_problem());
    problems.push_back(write_behind::flush_table_problem(config));
    std::erase(problems, "");
    check_durability(config, diagnosis);
  }
  check_statements(config, diagnosis);
  check_rules(config, *source.schema(), diagnosis.warnings);
  if (config.http && !gateway::is_loopback(config.http->host)) {
    diagnosis.warnings.push_back(
        fmt::format("[http] listens on {}, which other machines can reach, and has no authentication. Its page shows "
                    "recent keys. Listen on 127.0.0.1, or keep strangers from the port.",
                    config.http->host));
  }
  return diagnosis;
}

}  // namespace freshet::daemon
