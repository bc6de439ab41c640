#include "journal/drop_counts.h"

#include <algorithm>

#include "journal/key_text.h"

namespace freshet::journal {

void DropCounts::follow(std::span<const follower::Followed> rules) {
  std::map<std::string, Counts> earlier = std::exchange(by_name_, {});
  by_index_.clear();
  for (const follower::Followed& rule : rules) {
    Counts& counts = by_name_.try_emplace(rule.name, std::move(earlier[rule.name])).first->second;
    std::erase_if(counts.tables, [](const auto& entry) { return entry.second.drops == 0; });
    for (auto& [name, table] : counts.tables) table.why_wide.clear();
    Shortcut& shortcut = by_index_.emplace_back(Shortcut{&counts});
    for (const auto& [name, why_wide] : rule.tables) {
      TableDrops& table = counts.tables[name];
      table.table = printable(name);
      if (!why_wide.empty()) table.why_wide = printable(why_wide);
      shortcut.tables.push_back(&table);
    }
  }
}

void DropCounts::add_keys(std::size_t rule, std::size_t keys, bool sweeps) {
  by_index_[rule].counts->dropped += keys;
  if (sweeps) ++by_index_[rule].counts->sweeps;
}

RuleDrops DropCounts::of(std::span<const std::string> names) const {
  RuleDrops all;
  for (const std::string& name : names) {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) continue;
    all.dropped += found->second.dropped;
    all.sweeps += found->second.sweeps;
    for (const auto& [key, table] : found->second.tables) {
      auto sum = std::ranges::find(all.tables, table.table, &TableDrops::table);
      if (sum == all.tables.end()) sum = all.tables.insert(sum, {table.table});
      sum->drops += table.drops;
      if (sum->why_wide.empty()) sum->why_wide = table.why_wide;
    }
  }
  std::ranges::sort(all.tables, [](const TableDrops& one, const TableDrops& other) {
    return std::tie(other.drops, one.table) < std::tie(one.drops, other.table);
  });
  return all;
}

}  // namespace freshet::journal
