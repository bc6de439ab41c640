#include "app/commands.h"
#include "app/dry_run.h"
#include "app/following.h"
#include "app/stop_signal.h"
#include "base/log.h"
#include "base/text.h"
#include "postgres/database.h"
#include "postgres/rule_fit.h"
#include "postgres/server.h"
#include "postgres/slot.h"

namespace freshet::app {
namespace {

/// A mistake in the config should stop the start, not hide among the retries that follow it.
void require_ready(const Config& config, const RunOptions& options, const std::stop_token& stop) {
  postgres::Connection connection({.url = config.source_url, .stop = stop});
  std::optional<redis::Connection> cache;
  if (!options.dry_run) cache.emplace(config.redis);
  postgres::Inspector inspector(connection, config.rules, config.name);
  require_fit(connection, inspector);
  const bool has_slot = read_slot(connection, config.name).has_value();
  std::vector<std::string> obstacles = server_obstacles(read_server_facts(connection), has_slot);
  if (obstacles.empty() && cache) obstacles = redis_obstacles(config, *cache);
  if (!obstacles.empty()) throw Error(join(obstacles, "\n"));
  if (!has_slot && !inspector.catalog().publication) postgres::throw_not_set_up(config.name);
}

}  // namespace

Outcome run_command(const Config& config, const RunOptions& options) {
  const StopSignal signal;
  try {
    require_ready(config, options, signal.token());
    for (const std::string& message : config.unused) log::warning("{}", message);
    if (options.dry_run) {
      print_changes(config, signal.token());
    } else {
      follow_until_stopped(config, options.keep_existing, signal.token());
    }
  } catch (const Stopped&) {
    log::debug("interrupted while waiting");
  }
  log::info("stopped");
  return Outcome::fine;
}

}  // namespace freshet::app
