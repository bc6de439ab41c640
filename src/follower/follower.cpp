#include "follower/follower.h"

#include <algorithm>
#include <random>

#include "base/log.h"
#include "base/text.h"

namespace freshet::follower {
namespace {

using namespace std::chrono_literals;

/// Paces the attempts to lead, and keeps a failure that goes on from flooding the log.
class Retries {
 public:
  /// Returns how long to wait.
  Duration failed(log::Level level, const std::string& message, Duration longest) {
    if (led_since_ && now() > *led_since_ + kLongest) pause_ = kShortest;
    if (led_since_ || message != message_ || (level != log::Level::info && now() > logged_ + 60s)) {
      log::write(level, message);
      message_ = message;
      logged_ = now();
    }
    led_since_.reset();
    const Duration pause = std::min(pause_, longest);
    pause_ = std::min(2 * pause, kLongest);
    return Duration(std::uniform_int_distribution(pause.count() / 2, pause.count())(random_));
  }

  void leading() { led_since_ = now(); }

  static constexpr Duration kShortest = 50ms;
  static constexpr Duration kLongest = 5s;
  static constexpr Duration kLongestStandby = 1s;

 private:
  Duration pause_ = kShortest;
  std::optional<Instant> led_since_;
  std::string message_;
  Instant logged_;
  std::minstd_rand random_{std::random_device()()};
};

void lead(const rules::Rules& rules, const Servers& servers, ApplierOptions& options, Retries& retries,
          const std::stop_token& stop) {
  const std::unique_ptr<protocol::Store> store = servers.store();
  const std::unique_ptr<protocol::Database> database = servers.database();
  const protocol::SteadyClock clock;
  Applier applier(rules, *database, *store, clock, options);
  options.takeover = {};
  retries.leading();
  log::info("following the log for {}, as the leader of term {}", counted(rules.size(), "rule"),
            applier.watermark().term);
  while (!stop.stop_requested()) applier.step();
}

}  // namespace

void follow(const rules::Rules& rules, const Servers& servers, ApplierOptions options, const std::stop_token& stop) {
  Retries retries;
  Duration pause{};
  while (sleep_unless_stopped(pause, stop)) {
    try {
      lead(rules, servers, options, retries, stop);
    } catch (const Stopped&) {
      return;
    } catch (const ConfigError&) {
      throw;
    } catch (const protocol::LogBusy& error) {
      // The leader deals with whatever this one knew.
      options.takeover = {};
      pause = retries.failed(log::Level::info, fmt::format("standing by: {}", error.what()), Retries::kLongestStandby);
    } catch (const protocol::LogBroken& error) {
      options.takeover.skip_because = fmt::format("the log could not be read: {}", error.what());
      pause = retries.failed(log::Level::error, options.takeover.skip_because, Retries::kLongest);
    } catch (const Error& error) {
      pause = retries.failed(log::Level::warning, fmt::format("starting again: {}", error.what()), Retries::kLongest);
    }
  }
}

}  // namespace freshet::follower
