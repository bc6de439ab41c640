#include "daemon/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "daemon/mixed_ports.h"
#include "drivers/drivers.h"
#include "gateway/io/event_loop.h"
#include "gateway/preflight.h"
#include "redis/preflight.h"
#include "redis/store/backlog.h"
#include "rules/keys/key_spelling.h"
#include "rules/keys/router.h"
#include "rules/mapping/binding.h"
#include "write_behind/durability.h"
#include "write_behind/setup.h"

namespace freshet::daemon {
namespace {

/// For each rule, a key like its own.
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
                    "in `on` shows the stored one. Add the table that has the key's columns, without `via`.",
                    route->rule().where, quoted(route->rule().name)));
  }
}

/// A key's ${NAME} might have been meant as a dollar sign and a placeholder, and would then never match.
void check_key_variables(const rules::Rules& rules, const db::Schema& schema, std::vector<std::string>& problems) {
  for (const rules::Rule& rule : rules) {
    for (const std::string& name : rule.key_variables) {
      const auto has_it = [&](const db::Dependency& entry) {
        const auto table = schema.tables.find(entry.table);
        return table != schema.tables.end() && model::find_column(table->second.columns, name) != nullptr;
      };
      const auto is_result = [&](const auto& lookup) {
        return &rule - rules.data() == static_cast<std::ptrdiff_t>(lookup.first.rule) &&
               model::find_column(lookup.second.columns, name) != nullptr;
      };
      if (std::ranges::none_of(rule.on, has_it) && std::ranges::none_of(schema.lookups, is_result)) continue;
      problems.push_back(
          fmt::format("{0}: ${{{1}}} in the key names both an environment variable and a column. Rename the variable, "
                      "or write ${{ {1} }} for a dollar sign and then the column.",
                      rule.where, name));
    }
  }
}

/// The opposite mistake. A rule without `on` takes any placeholder, so nothing else would object.
void check_dollar_signs(const rules::Rules& rules, const db::Schema& schema, std::vector<std::string>& warnings) {
  for (std::size_t index = 0; index < rules.size(); ++index) {
    const rules::Rule& rule = rules[index];
    for (std::size_t place = 0; rule.on.empty() && place < rule.key.placeholders().size(); ++place) {
      const std::string& name = rule.key.placeholders()[place];
      const db::Placeholder* derived = rules::derived_placeholder(schema.derivations, index, place);
      const std::string advice = rules::variable_advice(rule.key, name);
      if (derived == nullptr || derived->used || advice.empty()) continue;
      warnings.push_back(fmt::format("{}: {} Otherwise write ${{ {} }}.", rule.where, advice, name));
    }
  }
}

}  // namespace

redis::Connection connect_to_redis(const redis::Endpoint& endpoint, Duration timeout) try {
  return redis::Connection(endpoint, timeout);
} catch (const ConnectionError&) {
  // A gateway does not answer as a cluster's node or a sentinel would.
  const std::string problem = endpoint.topology ? gateway_in_place_of_redis(endpoint) : "";
  if (problem.empty()) throw;
  throw ConfigError(problem);
}

std::vector<std::string> redis_problems(const config::Config& config, redis::Connection& connection) {
  if (std::string problem = gateway_in_place_of_redis(connection.endpoint()); !problem.empty()) return {problem};
  return preflight(connection, config.redis.is_cluster(), config.name, example_keys(config.rules));
}

std::vector<BrokenStatement> broken_statements(const config::Config& config, Statements which) {
  constexpr Duration kAnswerWithin = std::chrono::seconds(5);
  std::vector<BrokenStatement> broken;
  std::unique_ptr<db::WriteSession> session;
  for (const rules::Rule& rule : config.rules) {
    const bool loads = which == Statements::all && (config.gateway || rule.refresh);
    for (const auto& [name, sql] : {std::pair("load", loads ? rule.load : std::nullopt),
                                    {"write", config.gateway ? rule.write : std::nullopt},
                                    {"delete", config.gateway ? rule.erase : std::nullopt}}) {
      if (!sql) continue;
      if (!session) session = drivers::open_write_session(config, now() + kAnswerWithin, true);
      try {
        session->check(*sql, now() + kAnswerWithin);
      } catch (const ConnectionError&) {
        throw;
      } catch (const Error& error) {
        if (session->failure().by_lock) continue;
        broken.push_back({rule.name,
                          fmt::format("{}: `{}` of the rule {} does not run: {}. Correct it.", rule.where, name,
                                      quoted(rule.name), error.what()),
                          dynamic_cast<const db::RowSecurityError*>(&error) != nullptr});
      }
    }
  }
  return broken;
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
  for (BrokenStatement& statement : broken_statements(config, Statements::all))
    (statement.by_row_security ? diagnosis.refusals : problems).push_back(std::move(statement.message));
  const std::shared_ptr<const db::Schema> schema = source.schema();
  check_rules(config, *schema, diagnosis.warnings);
  check_key_variables(config.rules, *schema, problems);
  check_dollar_signs(config.rules, *schema, diagnosis.warnings);
  if (config.http && !gateway::is_loopback(config.http->host)) {
    diagnosis.warnings.push_back(
        fmt::format("[http] listens on {}, which other machines can reach, and has no authentication. Its page shows "
                    "recent keys. Listen on 127.0.0.1, or keep strangers from the port.",
                    config.http->host));
  }
  return diagnosis;
}

}  // namespace freshet::daemon
