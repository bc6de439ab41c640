#include "daemon/daemon.h"

#include <fmt/core.h>

#include <mutex>

#include "base/log.h"
#include "base/text.h"
#include "config/one_rule.h"
#include "daemon/readiness.h"
#include "drivers/drivers.h"
#include "gateway/io/event_loop.h"
#include "net/tls.h"

namespace freshet::daemon {
namespace {

using Asks = cache::RouterCache::Asks;

monitor::OpenSource plain_source(const config::Config& config) {
  return [plain = std::make_shared<config::Config>(config::without_queries(config))](const std::stop_token& stop) {
    return drivers::open_source(*plain, {.stop = stop});
  };
}

void warn_of_unused(const config::Config& config) {
  for (const std::string& message : config.unused) log::warning("{}", message);
}

class Daemon {
 public:
  /// It requests a stop of `ending` if the follower cannot go on.
  Daemon(const config::Config& config, const FollowingOptions& options, const Readiness& readiness,
         std::stop_source& ending)
      : config_(std::make_shared<const config::Config>(config)),
        watches_(options.watch),
        ending_(ending),
        is_followable_(readiness.is_followable),
        hosts_(config.source_url),
        serving_(config_, hosts_.split_brain(), readiness.database_answers ? Asks::now : Asks::later),
        journal_({config_, &config_->rules}, db::dialect_of(config.source_url)),
        answerer_(journal_, config.redis, config.name) {
    // It comes after the gateway and goes before it, so that /readyz never speaks for one that is not listening.
    if (config.http)
      monitor_.emplace(serving_.subject(config_), journal_, plain_source(config),
                       monitor::MonitorOptions{*config.http, [this] { return state(); }});
    follow(options);
  }

  void reload(const std::function<config::Config()>& load) {
    std::string problem;
    try {
      const config::Reload reload = config::Reload::of(*config_, load());
      take(reload);
      if (!reload.ignored.empty()) {
        problem = fmt::format("the config has changed in {}, which a reload does not take. Restart Freshet.",
                              join(reload.ignored, ", "));
      }
    } catch (const Stopped&) {
      return;
    } catch (const Error& error) {
      problem = fmt::format("the reload was refused, and the old config stays: {}", error.what());
    }
    if (!problem.empty()) log::error("{}", problem);
    const std::lock_guard lock(mutex_);
    reload_problem_ = std::move(problem);
  }

  /// Throws what has ended the follower, if anything has.
  void finish() {
    following_.reset();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void take(const config::Reload& reload) {
    const config::Config& next = reload.config;
    if (next.gateway) gateway::check_tls(next.gateway->listen);
    if (next.redis.tls) next.redis.tls->reload();
    if (next.text_digest == config_->text_digest) {
      serving_.reconfigure(next);
      log::info("reloaded: the config is the same, and any certificates have been read again");
      return;
    }
    require_reloadable(reload, ending_.get_token());
    const SharedConfig config = std::make_shared<const config::Config>(next);
    serving_.reload(config, reload);
    // The next leader purges the rules that have changed, and no others.
    following_.reset();
    config_ = config;
    journal_.change_rules({config, &config->rules});
    if (monitor_) monitor_->change_subject(serving_.subject(config), plain_source(next));
    warn_of_unused(next);
    log::info("reloaded: {}, of which {} new or changed", counted(next.rules.size(), "rule"), reload.unchecked.size());
    follow({.watch = watches_});
  }

  void follow(const FollowingOptions& options) {
    const auto fail = [this](std::exception_ptr failure) {
      failure_ = std::move(failure);
      ending_.request_stop();
    };
    following_.emplace(
        config_, options,
        Following::Process{serving_, hosts_, journal_, monitor_ ? &*monitor_ : nullptr, is_followable_, fail});
  }

  monitor::ProcessState state() const {
    monitor::ProcessState state = serving_.state();
    const std::lock_guard lock(mutex_);
    state.problems.push_back(reload_problem_);
    state.is_config_current = reload_problem_.empty();
    return state;
  }

  SharedConfig config_;
  bool watches_;
  std::stop_source& ending_;
  std::exception_ptr failure_;
  std::atomic<bool> is_followable_;
  mutable std::mutex mutex_;
  std::string reload_problem_;
  SplitBrainWatch hosts_;
  Serving serving_;
  journal::Journal journal_;
  journal::Answerer answerer_;
  std::optional<monitor::Monitor> monitor_;
  std::optional<Following> following_;
};

}  // namespace

void run_until_stopped(const config::Config& config, const FollowingOptions& options, const Reloads& reloads,
                       const std::stop_token& stop) {
  if (options.watch) audit::require_watchable(config.rules, audit::choose_rules(config.rules, {}));
  const Readiness readiness = require_startable(config, stop);
  warn_of_unused(config);

  std::stop_source ending;
  const std::stop_callback on_stop(stop, [&ending] { ending.request_stop(); });
  Daemon daemon(config, options, readiness, ending);
  while (reloads.await(ending.get_token())) daemon.reload(reloads.load);
  daemon.finish();
}

}  // namespace freshet::daemon
