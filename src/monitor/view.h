#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cache/load_stats.h"
#include "cache/rule_stats.h"
#include "config/config.h"
#include "journal/journal.h"
#include "memo/memoizer.h"
#include "monitor/sampler.h"
#include "monitor/status.h"
#include "reader/near/near_cache.h"
#include "rules/rule.h"

namespace freshet::monitor {

/// What only the process itself knows.
struct ProcessState {
  std::vector<std::string> problems;
  std::set<std::string> broken_rules;  ///< By name: their `write` or `delete` does not run.
  bool is_config_current = true;       ///< Its last reload has taken all of the file.
  std::size_t gateway_bytes = 0;
  reader::NearCache::Figures near;
};

/// What is being monitored.
struct Subject {
  std::shared_ptr<const config::Config> config;
  /// These must outlive the monitor. They are null if this process has no gateway, loads nothing, or has no [memo].
  const cache::RuleStats* stats = nullptr;
  const cache::LoadStats* loads = nullptr;
  const memo::Memoizer* memo = nullptr;

  const rules::Rules& rules() const { return config->rules; }
  cache::LoadCounts loads_of(const rules::Rule& rule) const {
    return loads == nullptr ? cache::LoadCounts() : loads->of(rule.name);
  }
  bool has_binlog() const { return db::dialect_of(config->source_url) == db::Dialect::mysql; }
};

/// All that is known at one moment, from which every answer is made.
struct View {
  const Subject& subject;
  const journal::Journal& journal;
  journal::FollowerState follower_state;
  Sample<DatabaseStatus> database;
  Sample<RedisStatus> cache;
  ProcessState process;
  bool stale_keys = false;  ///< The watch has lately found one that lasts.

  /// What `freshet status` would find, and what keeps this process from working.
  std::vector<std::string> problems() const;

  /// Empty if this process is ready.
  std::string why_not_ready() const;

  /// What the leader is purging, if it is.
  std::optional<model::PurgeProgress> purging() const;

  /// Of the oldest watermark. Nothing if some shard has none, or Redis does not answer.
  std::optional<Micros> watermark_age() const;
};

}  // namespace freshet::monitor
