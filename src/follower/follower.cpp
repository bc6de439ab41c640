#include "follower/follower.h"

#include <algorithm>
#include <random>

#include "base/log.h"
#include "base/text.h"
#include "follower/takeover/drift_alarm.h"
#include "os/heap.h"

namespace freshet::follower {
namespace {

using namespace std::chrono_literals;

/// Paces the attempts to lead, keeps a failure that goes on from flooding the log, and reports the role.
class Retries {
 public:
  Retries(Observer* observer, DriftAlarm& alarm) : observer_(observer), alarm_(alarm) {}

  /// Returns how long to wait.
  Duration failed(log::Severity level, const std::string& message, Duration longest) {
    tell(Role::starting, message);
    return back_off(level, message, longest);
  }

  void standing_by(const std::string& cause) {
    tell(Role::standby);
    back_off(log::Severity::info, fmt::format("standing by: {}", cause), kShortest);
    pause_ = kShortest;
  }

  void leading() {
    tell(Role::leader);
    led_since_ = now();
  }

  static constexpr Duration kShortest = 50ms;
  static constexpr Duration kLongest = 5s;
  /// A server can be back, or replaced, at any moment, and asking costs it little.
  static constexpr Duration kLongestForServer = 1s;

 private:
  void tell(Role role, std::string_view failure = {}) const {
    alarm_.set_standing_by(role == Role::standby);
    if (observer_ != nullptr) observer_->became(role, failure);
  }

  Duration back_off(log::Severity level, const std::string& message, Duration longest) {
    // A leader that was paused for so long has lost the log, and nothing need be wrong with any server.
    const bool led_for_long = led_since_ && now() > *led_since_ + db::kLeaderSilence;
    if (led_for_long) pause_ = kShortest;
    if (led_since_ || message != message_ || (level != log::Severity::info && now() > logged_ + 60s)) {
      log::write(level, message);
      message_ = message;
      logged_ = now();
    }
    led_since_.reset();
    if (led_for_long) return {};
    const Duration pause = std::min(pause_, longest);
    pause_ = std::min(2 * pause, kLongest);
    return Duration(std::uniform_int_distribution(pause.count() / 2, pause.count())(random_));
  }

  Observer* observer_;
  DriftAlarm& alarm_;
  Duration pause_ = kShortest;
  std::optional<Instant> led_since_;
  std::string message_;
  Instant logged_;
  std::minstd_rand random_{std::random_device()()};
};

/// MySQL's eras do not show that a new primary has the same database as the old one. That the URL led to both does.
void note_own_database(db::Database& database, std::vector<std::string>& eras) {
  const std::string era = database.barrier().position.era;
  if (std::ranges::none_of(eras, [&era](const std::string& known) { return model::same_database(known, era); })) {
    eras.push_back(era);
  }
}

void lead(const rules::Rules& rules, db::Database& database, std::unique_ptr<model::Store> store,
          ApplierOptions& options, Retries& retries, const std::stop_token& stop) {
  const SteadyClock clock;
  Applier applier(rules, database, *store, clock, options);
  // Reading many rules' catalog leaves megabytes free in the heaps of threads that will not use them again.
  os::return_free_memory();
  options.takeover.settle();
  retries.leading();
  log::info("following the log for {}{}, as the leader of term {}", counted(rules.size(), "rule"),
            options.memo ? " and cached functions" : "", applier.watermark().term);
  while (!stop.stop_requested()) applier.step();
}

/// Leads; or, if another follower does, returns as soon as that one has lost the log.
void lead_or_stand_by(const rules::Rules& rules, const Servers& servers, ApplierOptions& options, Retries& retries,
                      const std::stop_token& stop) {
  constexpr Duration kLookEvery = 50ms;
  std::unique_ptr<model::Store> store = servers.store();
  const std::unique_ptr<db::Database> database = servers.database();
  note_own_database(*database, options.takeover.own_eras);
  try {
    lead(rules, *database, std::move(store), options, retries, stop);
  } catch (const db::LogBusy& error) {
    // The leader deals with whatever this one knew.
    options.takeover.settle();
    retries.standing_by(error.what());
    while (sleep_unless_stopped(kLookEvery, stop) && database->followed()) {
    }
  }
}

}  // namespace

void follow(const rules::Rules& rules, const Servers& servers, ApplierOptions options, const std::stop_token& stop) {
  DriftAlarm alarm(rules, servers.store);
  Retries retries(options.observer, alarm);
  Duration pause{};
  while (sleep_unless_stopped(pause, stop)) {
    try {
      lead_or_stand_by(rules, servers, options, retries, stop);
      pause = {};
    } catch (const Stopped&) {
      return;
    } catch (const ConfigError&) {
      throw;
    } catch (const ConnectionError& error) {
      pause = retries.failed(log::Severity::warning, fmt::format("starting again: {}", error.what()),
                             Retries::kLongestForServer);
    } catch (const db::LogBroken& error) {
      options.takeover.skip_because = fmt::format("the log could not be read: {}", error.what());
      pause = retries.failed(log::Severity::error, options.takeover.skip_because, Retries::kLongest);
    } catch (const Error& error) {
      pause =
          retries.failed(log::Severity::warning, fmt::format("starting again: {}", error.what()), Retries::kLongest);
    }
  }
}

}  // namespace freshet::follower
