#include "daemon/readiness.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "config/one_rule.h"
#include "daemon/diagnosis.h"
#include "daemon/mixed_ports.h"
#include "daemon/sync.h"
#include "drivers/drivers.h"
#include "gateway/io/event_loop.h"
#include "gateway/preflight.h"
#include "redis/store/backlog.h"
#include "redis/store/store.h"
#include "write_behind/setup.h"

namespace freshet::daemon {
namespace {

// The gateway is not listening meanwhile.
constexpr Duration kAnswerAtStart = std::chrono::seconds(2);

void throw_if_any(const std::vector<std::string>& problems) {
  if (!problems.empty()) throw Error(join(problems, "\n"));
}

void log_findings(const ServingDiagnosis& diagnosis) {
  for (const std::string& problem : diagnosis.problems) log::error("{}", problem);
  for (const std::string& refusal : diagnosis.refusals) log::error("{}", refusal);
  for (const std::string& warning : diagnosis.warnings) log::warning("{}", warning);
}

void warn_of_backlog(const config::Config& config) {
  if (write_behind::writes_behind(config)) return;
  if (const std::uint64_t left = redis::Backlog(config.redis, config.name).state().entries; left > 0)
    log::warning("Redis has {} for SQL, which only a config with write-behind flushes", counted(left, "write"));
}

/// Returns false, and logs why, if `work` finds a server down and the process `may_wait` for it.
template <class Work>
bool gets_answer(bool may_wait, const Work& work) {
  try {
    work();
    return true;
  } catch (const LoginRefused&) {
    throw;
  } catch (const Error& error) {
    if (!may_wait || !redis::is_unavailable(error)) throw;
    log::warning("starting without a server, and waiting for it: {}", error.what());
    return false;
  }
}

/// What the last leader had; nothing if there has been none.
std::optional<model::Manifest> stored_manifest(const config::Config& config, redis::Connection& cache) try {
  const std::unique_ptr<model::Store> store = redis::open_live_store(config.redis, config.name);
  if (!read_watermark(*store)) return std::nullopt;
  return model::Manifest::decode(store->read_checkpoint().manifest);
} catch (const FormatError&) {
  return model::Manifest();
} catch (const Error&) {
  throw_if_any(redis_problems(config, cache));
  throw;
}

/// `with_refusals` says whether it is a reason to throw that some requests would be refused. Returns what is not.
ServingDiagnosis require_ready(const config::Config& config, bool with_refusals, const std::stop_token& stop) {
  const std::unique_ptr<db::Source> source = drivers::open_source(config, {.stop = stop});
  redis::Connection cache(config.redis);
  source->require_ready(false);
  throw_if_any(redis_problems(config, cache));
  ServingDiagnosis diagnosis = diagnose_serving(config, *source, cache);
  throw_if_any(diagnosis.problems);
  if (!with_refusals) return diagnosis;
  if (std::string obstacle = source->first_start_problem(); !obstacle.empty())
    diagnosis.refusals.push_back(std::move(obstacle));
  throw_if_any(diagnosis.refusals);
  return diagnosis;
}

void refuse_if(const std::string& problem) {
  if (!problem.empty()) throw Error(problem);
}

}  // namespace

Readiness require_startable(const config::Config& config, const std::stop_token& stop) {
  const bool serves = config.gateway.has_value();
  if (serves) gateway::check_tls(config.gateway->listen);
  if (const std::vector<std::string> clashes = port_clashes(config); !clashes.empty())
    throw ConfigError(join(clashes, "\n"));
  const auto ask_database = [&] {
    drivers::open_source(config::with_rules(config, {}), {.stop = stop, .deadline = now() + kAnswerAtStart});
  };
  std::optional<model::Manifest> known;
  bool redis_answers = false;
  try {
    redis_answers = gets_answer(serves, [&] {
      redis::Connection cache = connect_to_redis(config.redis, kAnswerAtStart);
      refuse_if(gateway_in_place_of_redis(cache.endpoint()));
      known = stored_manifest(config, cache);
      if (serves) refuse_if(gateway::exposure(*config.gateway, cache.endpoint()));
    });
  } catch (const ConnectionError&) {
    // Of two URLs that are wrong, every command names the database's.
    if (!serves) ask_database();
    throw;
  }
  config::Config unknown = config;
  std::erase_if(unknown.rules, [&](const rules::Rule& rule) {
    return !redis_answers || (known && known->rules.contains(rule.definition));
  });

  Readiness readiness;
  try {
    readiness.database_answers = gets_answer(serves || known, ask_database);
  } catch (const LoginRefused& error) {
    if (!serves || !unknown.rules.empty()) throw;
    log::error("starting without the database: {}", error.what());
  }
  if (!readiness.database_answers || !redis_answers) return readiness;
  const bool has_news = !unknown.rules.empty() || (config.memo && !known);
  const bool is_all_new = has_news && unknown.rules.size() == config.rules.size();
  const auto check = [&] {
    const ServingDiagnosis diagnosis = has_news ? require_ready(unknown, !known, stop) : ServingDiagnosis();
    if (is_all_new) {
      log_findings(diagnosis);
      warn_of_backlog(config);
    } else if (!serves) {
      require_followable(config, stop);
    }
  };
  readiness.is_followable = gets_answer(serves || known, check) && (!serves || is_all_new);
  return readiness;
}

void require_reloadable(const config::Reload& reload, const std::stop_token& stop) {
  const config::Config config = config::with_rules(reload.config, reload.unchecked);
  if (!config.rules.empty()) return log_findings(require_ready(config, true, stop));
  // Until a leader had purged them, the old values would be served as the application's own.
  if (!reload.removes_load) return;
  drivers::open_source(config, {.stop = stop});
  redis::Connection(config.redis).call({"PING"});
}

void require_followable(const config::Config& config, const std::stop_token& stop) {
  // The follower itself deals with a rule that does not fit.
  const config::Config ruleless = config::with_rules(config, {});
  const std::unique_ptr<db::Source> server = drivers::open_source(ruleless, {.stop = stop});
  server->require_ready(false);
  redis::Connection cache(config.redis);
  throw_if_any(redis_problems(config, cache));
  // A watermark shows an installation whose keys need a follower, as after an upgrade or a failover.
  const std::string obstacle = server->first_start_problem();
  if (!obstacle.empty() && !read_watermark(*redis::open_live_store(config.redis, config.name))) throw Error(obstacle);
  try {
    log_findings(diagnose_serving(config, *drivers::open_source(config, {.stop = stop}), cache));
    warn_of_backlog(config);
  } catch (const Stopped&) {
    throw;
  } catch (const Error& error) {
    log::warning("following before all has been checked: {}", error.what());
  }
}

}  // namespace freshet::daemon
