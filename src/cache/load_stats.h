#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "base/time.h"

namespace freshet::cache {

struct LoadCounts {
  std::uint64_t loads = 0;  ///< One can be for many keys.
  std::uint64_t failures = 0;
  Duration time{};
  std::string last_error;      ///< With no value of a row in it.
  std::uint64_t refusals = 0;  ///< By the database, since the last load that worked.
  Instant last_refusal{};

  /// Whether the fault seems to be the rule's, and not that of one key or one moment.
  bool is_failing() const { return refusals >= 3 && now() < last_refusal + std::chrono::minutes(1); }
};

/// What has come of each rule's loads. They go by its name, and so outlast a reload. Thread-safe.
class LoadStats {
 public:
  void succeeded(const std::string& rule, Duration time) {
    const std::lock_guard lock(mutex_);
    add(rule, time).refusals = 0;
  }

  void failed(const std::string& rule, Duration time, std::string error, bool is_refusal) {
    const std::lock_guard lock(mutex_);
    LoadCounts& counts = add(rule, time);
    ++counts.failures;
    counts.last_error = std::move(error);
    if (!is_refusal) return;
    ++counts.refusals;
    counts.last_refusal = now();
  }

  LoadCounts of(const std::string& rule) const {
    const std::lock_guard lock(mutex_);
    const auto found = counts_.find(rule);
    return found == counts_.end() ? LoadCounts() : found->second;
  }

 private:
  LoadCounts& add(const std::string& rule, Duration time) {
    LoadCounts& counts = counts_[rule];
    ++counts.loads;
    counts.time += time;
    return counts;
  }

  mutable std::mutex mutex_;
  std::map<std::string, LoadCounts> counts_;
};

}  // namespace freshet::cache
