#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "cache/rule_stats.h"
#include "memo/memoizer.h"
#include "monitor/journal.h"
#include "monitor/sampler.h"
#include "monitor/status.h"
#include "rules/rule.h"

namespace freshet::monitor {

/// What only the process itself knows.
struct ProcessState {
  std::vector<std::string> problems;
  std::set<std::string> broken_rules;  ///< By name: their `write` or `delete` does not run.
  bool is_config_current = true;       ///< Its last reload has taken all of the file.
  std::size_t gateway_bytes = 0;
};

/// What is being monitored.
struct Subject {
  std::string name;  ///< The follower's.
  rules::Rules rules;
  db::Dialect dialect{};
  std::uint64_t retention_alarm = 0;
  const cache::RuleStats* stats = nullptr;  ///< Null if this process has no gateway. It must outlive the monitor.
  const memo::Counters* memo = nullptr;     ///< The same, and null without [memo].
};

/// All that is known at one moment, from which every answer is made.
struct View {
  const Subject& subject;
  const Journal& journal;
  FollowerState follower_state;
  Sample<DatabaseStatus> database;
  Sample<RedisStatus> cache;
  ProcessState process;
  bool stale_keys = false;  ///< The watch has lately found one that lasts.

  /// What `freshet status` would find, and what keeps this process from working.
  std::vector<std::string> problems() const;

  /// Empty if this process is ready.
  std::string why_not_ready() const;

  /// Of the oldest watermark. Nothing if some shard has none, or Redis does not answer.
  std::optional<Micros> watermark_age() const;
};

}  // namespace freshet::monitor
