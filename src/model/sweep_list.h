#pragma once

#include <map>
#include <set>

#include "model/key_pattern.h"

namespace freshet::model {

/// Patterns to sweep, in bounded memory: a rule that has too many is swept whole.
class SweepList {
 public:
  static constexpr std::size_t kMostForOneRule = 1000;

  /// `whole` is the pattern of the rule that `part` is a part of.
  void add(const KeyPattern& whole, const KeyPattern& part) {
    std::set<KeyPattern>& parts = by_rule_[whole];
    if (parts.contains(whole)) return;
    parts.insert(part);
    if (part == whole || parts.size() > kMostForOneRule) parts = {whole};
  }

  void add(const SweepList& other) {
    for (const auto& [whole, parts] : other.by_rule_) {
      for (const KeyPattern& part : parts) add(whole, part);
    }
  }

  /// Adds patterns that cover this list to `patterns`, no more than `most` for each rule.
  void cover(std::set<KeyPattern>& patterns, std::size_t most = kMostForOneRule) const {
    for (const auto& [whole, parts] : by_rule_) {
      if (parts.size() > most) {
        patterns.insert(whole);
      } else {
        patterns.insert(parts.begin(), parts.end());
      }
    }
  }

  const std::map<KeyPattern, std::set<KeyPattern>>& by_rule() const { return by_rule_; }
  bool empty() const { return by_rule_.empty(); }

 private:
  std::map<KeyPattern, std::set<KeyPattern>> by_rule_;
};

}  // namespace freshet::model
