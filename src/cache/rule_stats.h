#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <mutex>
#include <string>

#include "reader/reader.h"
#include "rules/rule.h"

namespace freshet::cache {

/// What has come of clients' reads and fills, for each rule. They go by its name, and so outlast a reload. `errors`
/// counts the reads whose load failed. Thread-safe.
class RuleStats {
 public:
  using Counter = reader::ReaderCounters::Count reader::ReaderCounters::*;

  /// To count in.
  reader::ReaderCounters& of(const rules::Rule& rule) {
    const std::lock_guard lock(mutex_);
    return counters_[rule.name].counters;
  }

  /// For a busy thread to count in, so that it shares no lock and no cache line with others. It lasts as long as this.
  RuleStats& add_branch() {
    const std::lock_guard lock(mutex_);
    return branches_.emplace_back();
  }

  /// With the branches'.
  std::uint64_t total(const rules::Rule& rule, Counter counter) const {
    const std::lock_guard lock(mutex_);
    const auto found = counters_.find(rule.name);
    std::uint64_t sum = found == counters_.end() ? 0 : (found->second.counters.*counter).load();
    for (const RuleStats& branch : branches_) sum += branch.total(rule, counter);
    return sum;
  }

 private:
  struct alignas(64) Line {
    reader::ReaderCounters counters;
  };

  alignas(64) mutable std::mutex mutex_;
  std::map<std::string, Line> counters_;
  std::list<RuleStats> branches_;
};

}  // namespace freshet::cache
