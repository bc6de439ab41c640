#include "audit/watch/watching.h"

#include <algorithm>
#include <utility>

#include "audit/reports/json_report.h"
#include "audit/reports/text_report.h"
#include "audit/watch/follower_debt.h"
#include "base/log.h"
#include "base/output.h"
#include "config/flag.h"
#include "drivers/drivers.h"
#include "follower/change_feed.h"

namespace freshet::audit {
namespace {

using namespace std::chrono_literals;

// The end of the process waits for a load that is under way.
constexpr Millis kLoadPatience = 3s;

WatchOptions warning_of_failures(WatchOptions options) {
  options.failed = [next = Instant()](const Error& error) mutable {
    if (now() < next) return;
    next = now() + 60s;
    log::warning("the watch cannot judge a rule's keys: {}", error.what());
  };
  return options;
}

bool is_watchable(const rules::Rule& rule) {
  return rule.audited_load() && !rule.key.has_wildcard();
}

Watch::Routes watched_routes(const config::Config& config, const std::vector<bool>& chosen,
                             const std::stop_token& stop) {
  require_watchable(config.rules, chosen);
  Watch::Routes routes = route_config(config, stop).routes();
  for (std::size_t index = 0; index < routes.size(); ++index) {
    const rules::Rule& rule = config.rules[index];
    const bool watchable = is_watchable(rule);
    if (chosen[index] && !watchable)
      log::info("not watching {}: {}", quoted(rule.name), rule.audited_load() ? "its key has {*}" : "it has no `load`");
    if (!chosen[index] || !watchable) routes[index] = nullptr;
  }
  return routes;
}

std::vector<Millis> parse_ages(const std::vector<std::string>& texts) {
  constexpr std::size_t kMostAges = 10;
  std::vector<Millis> ages;
  std::ranges::transform(texts, std::back_inserter(ages), [](const std::string& text) {
    return config::read_flag("--ages", [&] { return parse_duration(trim(text)); });
  });
  if (ages.size() > kMostAges || std::ranges::adjacent_find(ages, std::greater_equal()) != ages.end()) {
    throw ConfigError("--ages takes up to ten times, each longer than the last. Write, say, 1s,10s,60s.");
  }
  return ages;
}

WatchingOptions printing_options(const config::Config& config, const AuditOptions& options) {
  WatchingOptions printing{.chosen = choose_rules(config.rules, options.rules), .report_every = 5s};
  if (!options.ages.empty()) printing.watch.ages = parse_ages(options.ages);
  if (options.rate == 0U) throw ConfigError("--watch needs a limit. Give a --rate above 0, or leave it out.");
  printing.watch.rate = options.rate.value_or(printing.watch.rate);
  printing.watch.found = [json = options.json](const KeyVerdict& verdict, Millis age) {
    if (json) return print_text(stale_json(verdict, age) + '\n');
    print_line("{} is stale after {}: {}", quoted(verdict.key), format_duration(age),
               describe_difference(verdict.sighting.comparison));
  };
  printing.report = [json = options.json](const std::vector<AgeTally>& tallies) {
    print_text((json ? tallies_json(tallies) : describe_tallies(tallies)) + '\n');
  };
  return printing;
}

/// Until `stop` is requested, through any outage after the start.
void feed_watch(const config::Config& config, Watch& watch, const std::stop_token& stop) {
  bool began = false;
  const follower::ChangeFeed feed{.only_new = true,
                                  .began =
                                      [&began] {
                                        began = true;
                                        log::info("watching the log's changes; nothing is deleted. Ctrl-C ends it");
                                      },
                                  .changed =
                                      [&watch](const model::Change&, const rules::InvalidationBatch& invalidations) {
                                        for (const auto& [rule, drop] : invalidations.drops)
                                          watch.changed(rule, drop.keys);
                                      },
                                  .purged = [](const follower::Purges&) {}};
  for (Duration pause{}; sleep_unless_stopped(pause, stop); pause = 2s) {
    try {
      follower::read_changes(config.rules, *drivers::open_database(config, true, stop), feed);
    } catch (const Stopped&) {
      return;
    } catch (const Error& error) {
      if (!began) throw;
      log::warning("starting again: {}", error.what());
    }
  }
}

}  // namespace

Watching::Watching(const config::Config& config, WatchingOptions options, const std::stop_token& stop)
    : options_(std::move(options)),
      servers_(config, RateLimiter(0, ending_.get_token()), kLoadPatience),
      watch_(watched_routes(config, options_.chosen, stop), servers_.compare_batch(), clock_,
             warning_of_failures(options_.watch)),
      thread_([this](const std::stop_token& done) { work(done); }) {}

std::vector<AgeTally> Watching::finish() {
  thread_ = {};
  return watch_.tallies();
}

void Watching::work(const std::stop_token& stop) {
  const std::stop_callback interrupt(stop, [this] { ending_.request_stop(); });
  Instant next_report = now() + options_.report_every;
  Instant next_warning{};
  std::vector<AgeTally> reported = watch_.tallies();
  while (sleep_unless_stopped(25ms, stop)) {
    try {
      watch_.step();
      if (now() < next_report || watch_.tallies() == reported) continue;
      next_report = now() + options_.report_every;
      options_.report(reported = watch_.tallies());
    } catch (const Stopped&) {
      return;
    } catch (const Error& error) {
      if (now() < next_warning) continue;
      next_warning = now() + 60s;
      log::warning("the watch has given up its samples: {}", error.what());
    }
  }
}

void require_watchable(const rules::Rules& rules, const std::vector<bool>& chosen) {
  for (std::size_t index = 0; index < rules.size(); ++index) {
    if (chosen[index] && is_watchable(rules[index])) return;
  }
  throw ConfigError("--watch has no rule to watch. Give an `audit_load` to a rule whose key has no {*}.");
}

std::unique_ptr<Watching> watch_drops(const config::Config& config, const std::stop_token& stop) {
  WatchingOptions logging{.chosen = choose_rules(config.rules, {}), .report_every = 60s};
  // The watch hears of a later change only from the follower.
  logging.watch.recheck.follower_owes = FollowerDebt(config.redis, config.name);
  logging.watch.found = [next = Instant()](const KeyVerdict& verdict, Millis age) mutable {
    if (now() < next) return;
    next = now() + 1s;
    log::warning("{} is stale {} after its delete. `freshet audit` shows how", quoted(verdict.key),
                 format_duration(age));
  };
  logging.report = [](const std::vector<AgeTally>& tallies) { log::info("{}", describe_tallies(tallies)); };
  return std::make_unique<Watching>(config, std::move(logging), stop);
}

bool watch_changes(const config::Config& config, const AuditOptions& options, const std::stop_token& stop) {
  const WatchingOptions printing = printing_options(config, options);
  drivers::open_source(config, {.stop = stop})->require_ready(true);
  const redis::Connection reachable(config.redis);
  Watching watching(config, printing, stop);
  feed_watch(config, watching.watch(), stop);
  const std::vector<AgeTally> tallies = watching.finish();
  printing.report(tallies);
  if (std::ranges::any_of(tallies, &AgeTally::inconsistent)) return true;
  const auto compared_any = [](const AgeTally& tally) { return tally.consistent > tally.absent; };
  if (std::ranges::any_of(tallies, &AgeTally::undecided) && std::ranges::none_of(tallies, compared_any)) {
    throw ConfigError("the watch could judge no cached key. `freshet audit` says why keys cannot be compared.");
  }
  return false;
}

}  // namespace freshet::audit
