#pragma once

#include <functional>
#include <thread>

#include "audit/subject.h"
#include "audit/watch/watch.h"

namespace freshet::audit {

struct WatchingOptions {
  std::vector<bool> chosen;  ///< For each rule.
  WatchOptions watch;
  Duration report_every{};
  /// Is given the totals so far, if they have changed.
  std::function<void(const std::vector<AgeTally>&)> report;
};

/// An audit::Watch with a thread and connections of its own. A server that fails costs it only the samples in hand.
class Watching {
 public:
  /// `config` must outlive this. Throws Error, and ConfigError if no chosen rule can be watched.
  Watching(const config::Config& config, WatchingOptions options, const std::stop_token& stop);

  Watch& watch() { return watch_; }

  /// Ends the checks, and returns the totals.
  std::vector<AgeTally> finish();

 private:
  void work(const std::stop_token& stop);

  WatchingOptions options_;
  std::stop_source ending_;
  AuditServers servers_;
  SteadyClock clock_;
  Watch watch_;
  std::jthread thread_;
};

/// Throws ConfigError unless some rule that is `chosen` can be watched.
void require_watchable(const rules::Rules& rules, const std::vector<bool>& chosen);

/// `freshet run --watch`: for the keys that its follower drops. It reports to the log.
std::unique_ptr<Watching> watch_drops(const config::Config& config, const std::stop_token& stop);

/// `freshet audit --watch`: reads the log itself, until `stop` is requested. Returns whether it found a stale key.
bool watch_changes(const config::Config& config, const AuditOptions& options, const std::stop_token& stop);

}  // namespace freshet::audit
