#pragma once

#include <vector>

#include "reader/reader.h"
#include "rules/rule.h"

namespace freshet::cache {

/// What has come of clients' reads and fills, for each rule. Thread-safe.
class RuleStats {
 public:
  /// `rules` must outlive this.
  explicit RuleStats(const rules::Rules& rules) : first_(rules.data()), counters_(rules.size()) {}

  /// `rule` must be an element of those rules, not a copy.
  reader::ReaderCounters& of(const rules::Rule& rule) { return counters_[index_of(rule)]; }
  const reader::ReaderCounters& of(const rules::Rule& rule) const { return counters_[index_of(rule)]; }

 private:
  std::size_t index_of(const rules::Rule& rule) const { return static_cast<std::size_t>(&rule - first_); }

  const rules::Rule* first_;
  std::vector<reader::ReaderCounters> counters_;
};

}  // namespace freshet::cache
