#include "daemon/following.h"

#include <utility>

#include "base/log.h"
#include "daemon/readiness.h"
#include "drivers/drivers.h"
#include "follower/follower.h"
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

}  // namespace

Following::Following(SharedConfig config, const FollowingOptions& options, Process process)
    : config_(std::move(config)),
      options_(options),
      process_(std::move(process)),
      refresh_(process_.serving.refresh(config_)),
      alarm_([this](const std::stop_token& stop) { watch_retention(*config_, stop); }),
      follower_([this](const std::stop_token& stop) { run(stop); }) {}

void Following::run(const std::stop_token& stop) {
  for (Duration pause{}; sleep_unless_stopped(pause, stop); pause = std::chrono::seconds(5)) {
    try {
      follow_log(stop);
    } catch (const ConfigError& error) {
      // A gateway can go on serving.
      if (!config_->gateway) {
        process_.fail(std::current_exception());
        break;
      }
      log::error("the follower cannot run: {}", error.what());
      process_.observer.became(follower::Role::starting, error.what());
    } catch (const std::exception&) {
      process_.fail(std::current_exception());
      break;
    }
  }
  if (process_.monitor != nullptr) process_.monitor->show_watch(nullptr);
}

void Following::begin_watching(const std::stop_token& stop) try {
  watching_ = audit::watch_drops(*config_, stop);
  if (process_.monitor != nullptr) process_.monitor->show_watch(&watching_->watch());
} catch (const ConfigError& error) {
  log::error("following without a watch: {}", error.what());
}

void Following::prepare(const std::stop_token& stop) {
  if (!process_.is_followable) require_followable(*config_, stop);
  process_.is_followable = true;
  process_.hosts.await_first_survey(stop);
  if (options_.watch && !watching_) begin_watching(stop);
}

void Following::follow_log(const std::stop_token& stop) {
  const config::Config& config = *config_;
  follower::Invalidator::Dropped dropped = refresh_;
  if (options_.watch) {
    dropped = [this](std::size_t rule, std::span<const std::string> keys) {
      if (refresh_) refresh_(rule, keys);
      if (watching_) watching_->watch().changed(rule, keys);
    };
  }
  const auto open_database = [&] {
    prepare(stop);
    return drivers::open_database(config, false, stop);
  };
  redis::Requests requests(config.redis, config.name);
  follower::follow(
      config.rules,
      {.database = open_database, .store = [&] { return redis::open_live_store(config.redis, config.name); }},
      {.takeover = {.keep_existing = std::exchange(options_.keep_existing, false),
                    .may_delete = [&config](const auto& pattern) { return may_delete_keys(config, pattern); }},
       .sweep_rate = config.sweep_rate,
       .index_memory = config.index_memory,
       .dropped = dropped,
       .observer = &process_.observer,
       .split_brain = process_.hosts.split_brain(),
       .memo = config.memo,
       .requests = &requests},
      stop);
}

}  // namespace freshet::daemon
