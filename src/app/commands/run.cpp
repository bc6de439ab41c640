#include "app/catch_up.h"
#include "app/commands.h"
#include "app/dry_run.h"
#include "app/following.h"
#include "app/serving.h"
#include "app/source.h"
#include "app/stop_signal.h"
#include "base/log.h"
#include "base/text.h"
#include "redis/store.h"

namespace freshet::app {
namespace {

/// A mistake in the config should stop the start, not hide among the retries that follow it.
void require_ready(const Config& config, const RunOptions& options, const std::stop_token& stop) {
  const std::unique_ptr<protocol::Source> source = open_source(config, {.stop = stop});
  std::optional<redis::Connection> cache;
  if (!options.dry_run) cache.emplace(config.redis);
  source->require_ready(options.dry_run);
  if (!cache) return;
  ServingDiagnosis diagnosis{.problems = redis_obstacles(config, *cache)};
  if (diagnosis.problems.empty()) diagnosis = diagnose_serving(config, *source, *cache);
  if (!diagnosis.problems.empty()) throw Error(join(diagnosis.problems, "\n"));
  std::vector<std::string> obstacles = diagnosis.refusals;
  if (std::string obstacle = source->first_start_obstacle(); !obstacle.empty())
    obstacles.push_back(std::move(obstacle));
  // A watermark shows an installation whose keys need a follower, and whose backlog a flusher, as after an upgrade or a
  // failover.
  if (!obstacles.empty() && !read_watermark(*redis::open_store(config.redis, config.name)))
    throw Error(join(obstacles, "\n"));
  for (const std::string& refusal : diagnosis.refusals) log::error("{}", refusal);
  for (const std::string& warning : diagnosis.warnings) log::warning("{}", warning);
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
      follow_until_stopped(config, options, signal.token());
    }
  } catch (const Stopped&) {
    log::debug("interrupted while waiting");
  }
  log::info("stopped");
  return Outcome::fine;
}

}  // namespace freshet::app
