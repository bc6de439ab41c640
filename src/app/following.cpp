#include "app/following.h"

#include <thread>

#include "base/log.h"
#include "follower/follower.h"
#include "postgres/database.h"
#include "postgres/diagnosis.h"
#include "redis/store.h"
#include "redis/suitability.h"

namespace freshet::app {
namespace {

/// It has its own thread and connections, since the log piles up just when the follower cannot work.
void watch_retention(const Config& config, const std::stop_token& stop) {
  for (Duration pause{}; sleep_unless_stopped(pause, stop); pause = std::chrono::seconds(30)) {
    try {
      postgres::Connection connection({.url = config.source_url, .stop = stop});
      const std::optional<postgres::Slot> slot = read_slot(connection, config.name);
      if (!slot || slot->lost) continue;
      const std::string problem = retention_problem(*slot, config.name, config.retention_alarm);
      if (!problem.empty()) log::error("{}", problem);
    } catch (const Error& error) {
      log::debug("cannot look at the retained log: {}", error.what());
    }
  }
}

}  // namespace

std::vector<std::string> redis_obstacles(const Config& config, redis::Connection& connection) {
  std::vector<std::string> examples;
  for (const rules::Rule& rule : config.rules) {
    std::string& key = examples.emplace_back();
    for (const rules::KeyTemplate::Part& part : rule.key.parts()) {
      key += part.kind == rules::KeyTemplate::Part::Kind::literal ? part.text : "1";
    }
  }
  return find_obstacles(connection, config.name, examples);
}

void follow_until_stopped(const Config& config, bool keep_existing, const std::stop_token& stop) {
  const std::jthread alarm([&config](const std::stop_token& done) { watch_retention(config, done); });
  const postgres::DatabaseOptions source{.connect = {.url = config.source_url, .stop = stop}, .name = config.name};
  const follower::Servers servers{
      .database = [&] { return std::make_unique<postgres::Database>(source, config.rules); },
      .store = [&] { return std::make_unique<redis::Store>(config.redis, config.name); }};
  follow(config.rules, servers, {.takeover = {.keep_existing = keep_existing}, .sweep_rate = config.sweep_rate}, stop);
}

}  // namespace freshet::app
