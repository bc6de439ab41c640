#include "app/serving.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/flush_setup.h"
#include "app/following.h"
#include "app/source.h"
#include "base/log.h"
#include "base/text.h"
#include "gateway/durability.h"
#include "gateway/event_loop.h"
#include "gateway/obstacles.h"
#include "gateway/wary_servers.h"
#include "postgres/row_security.h"

namespace freshet::app {
namespace {

void check_statements(const Config& config, ServingDiagnosis& diagnosis) {
  std::unique_ptr<rules::WriteSession> session;
  for (const rules::Rule& rule : config.rules) {
    const bool loads = config.gateway || rule.refresh;
    for (const auto& [name, sql] : {std::pair("load", loads ? rule.load : std::nullopt),
                                    {"write", config.gateway ? rule.write : std::nullopt},
                                    {"delete", config.gateway ? rule.erase : std::nullopt}}) {
      if (!sql) continue;
      if (!session) session = open_write_session(config, now() + std::chrono::seconds(5), true);
      try {
        session->check(*sql, now() + std::chrono::seconds(5));
      } catch (const ConnectionError&) {
        throw;
      } catch (const Error& error) {
        const auto* const refusal = dynamic_cast<const postgres::SqlError*>(&error);
        (refusal != nullptr && postgres::is_row_security(*refusal) ? diagnosis.refusals : diagnosis.problems)
            .push_back(fmt::format("{}: `{}` of the rule {} does not run: {}. Correct it.", rule.where, name,
                                   quoted(rule.name), error.what()));
      }
    }
  }
}

void check_durability(const Config& config, ServingDiagnosis& diagnosis) {
  redis::Backlog backlog(config.redis, config.name);
  const redis::Durability durability = backlog.durability();
  if (const std::string problem = gateway::durability_problem(*config.gateway, durability); !problem.empty()) {
    // A replica that is away, as after a failover, must not keep the follower and the reads from starting.
    (durability.had_replica ? diagnosis.warnings : diagnosis.refusals).push_back(problem);
  }
  if (gateway::replicas_to_await(*config.gateway, durability) == 0) return;
  try {
    backlog.try_wait();
  } catch (const redis::CommandError& error) {
    diagnosis.refusals.push_back(fmt::format(
        "write-behind waits for a replica with WAIT: {}. Allow that command, or set wait_replicas = 0 under [gateway].",
        error.what()));
  }
}

void check_rules(const Config& config, const protocol::Schema& schema, std::vector<std::string>& warnings) {
  const rules::Router router(config.rules, schema, rules::dialect_of(config.source_url));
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

Serving::Serving(const Config& config) : rules_(config.rules), backlog_(config.redis, config.name) {
  const bool flushes = writes_behind(config);
  if (const std::uint64_t left = flushes ? 0 : backlog_.state().entries; left > 0) {
    log::warning("Redis has {} for SQL, which only a config with write-behind flushes", counted(left, "write"));
  }
  const bool refreshing = std::ranges::any_of(config.rules, &rules::Rule::refresh);
  if (!config.gateway && !flushes && !refreshing) return;
  const rules::Dialect dialect = rules::dialect_of(config.source_url);
  routes_.emplace(config.rules, dialect,
                  [&config](const std::stop_token& stop) { return open_source(config, {.stop = stop}); });
  caches_ = open_caches(config);
  const gateway::OpenWriteSession open_session = [&config](Instant deadline, bool yields) {
    return open_write_session(config, deadline, yields);
  };
  if (refreshing) refresher_.emplace(*routes_, *caches_);
  if (flushes) flushing_.emplace(backlog_, rules::FlushTable(config.name, dialect), *routes_, *caches_, open_session);
  if (!config.gateway) return;
  server_.emplace(gateway::Services{*config.gateway, config.redis, config.name, config.rules, !config.replicas.empty(),
                                    *routes_, *caches_, tallies_.emplace(config.rules), open_session,
                                    flushing_ ? &*flushing_ : nullptr});
}

follower::Invalidator::Dropped Serving::refresh() {
  if (!refresher_) return nullptr;
  return [this](std::size_t rule, std::span<const std::string> keys) {
    if (rules_[rule].refresh) refresher_->add(rule, keys);
  };
}

std::unique_ptr<gateway::Caches> open_caches(const Config& config) {
  const gateway::Options options = config.gateway.value_or(gateway::Options());
  std::unique_ptr<rules::LoadServers> servers =
      open_load_servers({config.source_url, config.replicas, options.sql_connections, options.timeout,
                         std::min(options.timeout / 4, Millis(1000))});
  if (!config.replicas.empty()) servers = std::make_unique<gateway::WaryServers>(std::move(servers));
  return std::make_unique<gateway::Caches>(
      gateway::CachesOptions{config.redis, config.name, options.sql_connections, options.timeout}, std::move(servers));
}

ServingDiagnosis diagnose_serving(const Config& config, protocol::Source& source, redis::Connection& cache) {
  ServingDiagnosis diagnosis;
  std::vector<std::string>& problems = diagnosis.problems;
  if (config.gateway) problems = gateway::find_obstacles(*config.gateway, cache, example_keys(config.rules));
  if (problems.empty() && writes_behind(config)) {
    problems.push_back(redis::Backlog(config.redis, config.name).eviction_problem());
    problems.push_back(flush_table_problem(config));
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

}  // namespace freshet::app
