#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/dry_run.h"
#include "cli/stop_signal.h"
#include "daemon/following.h"
#include "daemon/serving.h"
#include "daemon/sync.h"
#include "drivers/drivers.h"
#include "redis/store/store.h"

namespace freshet::cli {
namespace {

/// A mistake in the config should stop the start, not hide among the retries that follow it.
void require_ready(const config::Config& config, const RunOptions& options, const std::stop_token& stop) {
  const std::unique_ptr<db::Source> source = drivers::open_source(config, {.stop = stop});
  std::optional<redis::Connection> cache;
  if (!options.dry_run) cache.emplace(config.redis);
  source->require_ready(options.dry_run);
  if (!cache) return;
  daemon::ServingDiagnosis diagnosis{.problems = daemon::redis_problems(config, *cache)};
  if (diagnosis.problems.empty()) diagnosis = daemon::diagnose_serving(config, *source, *cache);
  if (!diagnosis.problems.empty()) throw Error(join(diagnosis.problems, "\n"));
  std::vector<std::string> obstacles = diagnosis.refusals;
  if (std::string obstacle = source->first_start_problem(); !obstacle.empty()) obstacles.push_back(std::move(obstacle));
  // A watermark shows an installation whose keys need a follower, and whose backlog a flusher, as after an upgrade or a
  // failover.
  if (!obstacles.empty() && !daemon::read_watermark(*redis::open_store(config.redis, config.name)))
    throw Error(join(obstacles, "\n"));
  for (const std::string& refusal : diagnosis.refusals) log::error("{}", refusal);
  for (const std::string& warning : diagnosis.warnings) log::warning("{}", warning);
}

}  // namespace

ExitStatus run_command(const config::Config& config, const RunOptions& options) {
  const StopSignal signal;
  try {
    require_ready(config, options, signal.token());
    for (const std::string& message : config.unused) log::warning("{}", message);
    if (options.dry_run) {
      print_changes(config, signal.token());
    } else {
      daemon::follow_until_stopped(config, options.following, signal.token());
    }
  } catch (const Stopped&) {
    log::debug("interrupted while waiting");
  }
  log::info("stopped");
  return ExitStatus::fine;
}

}  // namespace freshet::cli
