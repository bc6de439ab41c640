#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "follower/observer.h"
#include "journal/reports.h"

namespace freshet::journal {

/// How often each table has dropped keys of each rule and shape. The counts go by names, and so outlast a reload.
class DropCounts {
 public:
  /// Forgets the others.
  void follow(std::span<const follower::Followed> rules);

  /// These two take indexes into those.
  void add(const rules::InvalidationTrace::Provenance& from, std::uint64_t drops) {
    by_index_[from.rule].tables[from.dependency]->drops += drops;
  }
  void add_keys(std::size_t rule, std::size_t keys, bool sweeps);

  /// Of some rules or shapes together.
  RuleDrops of(std::span<const std::string> names) const;

 private:
  struct Counts {
    std::uint64_t dropped = 0;
    std::uint64_t sweeps = 0;
    std::map<std::string, TableDrops> tables;
  };

  struct Shortcut {
    Counts* counts = nullptr;
    std::vector<TableDrops*> tables;
  };

  std::map<std::string, Counts> by_name_;
  std::vector<Shortcut> by_index_;
};

}  // namespace freshet::journal
