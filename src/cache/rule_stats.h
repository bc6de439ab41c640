#pragma once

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
  reader::ReaderCounters& of(const rules::Rule& rule) const {
    const std::lock_guard lock(mutex_);
    return counters_[rule.name];
  }

 private:
  mutable std::mutex mutex_;
  mutable std::map<std::string, reader::ReaderCounters> counters_;
};

}  // namespace freshet::cache
