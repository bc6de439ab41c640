#pragma once

#include <map>
#include <string>
#include <vector>

#include "audit/compare/rechecker.h"
#include "audit/scan/keyspace.h"

namespace freshet::audit {

/// Mends what verdicts find, in batches. Calls throw Error.
class Repairs {
 public:
  explicit Repairs(Keyspace& keyspace) : keyspace_(keyspace) {}

  void add(const KeyVerdict& verdict) {
    constexpr std::size_t kBatch = 500;
    if (!verdict.must_go() && !verdict.no_ttl) return;
    (verdict.must_go() ? stale_ : lasting_[verdict.route->rule().ttl]).push_back(verdict.key);
    if (++waiting_ == kBatch) flush();
  }

  void flush() {
    keyspace_.invalidate(stale_);
    for (const auto& [ttl, keys] : lasting_) keyspace_.expire(keys, ttl);
    stale_.clear();
    lasting_.clear();
    waiting_ = 0;
  }

 private:
  Keyspace& keyspace_;
  std::vector<std::string> stale_;
  std::map<Millis, std::vector<std::string>> lasting_;
  std::size_t waiting_ = 0;
};

}  // namespace freshet::audit
