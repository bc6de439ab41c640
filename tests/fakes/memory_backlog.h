#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "model/store/backlog.h"

namespace freshet::fakes {

/// The backlog in memory. A seeded test holds it to what the real one does. Not thread-safe.
struct MemoryBacklog final : model::Backlog {
  std::string generation = "first";
  std::uint64_t appended = 0;
  std::vector<model::BacklogEntry> entries;
  std::map<std::string, model::BacklogEntry> overlays;
  std::vector<model::KeyWrite> dead;

  void defer(const model::KeyWrite& write) {
    overlays[write.key] = entries.emplace_back(model::BacklogEntry{generation, {++appended}, write});
  }

  std::optional<model::Value> overlay(const std::string& key) const {
    const auto found = overlays.find(key);
    return found == overlays.end() ? std::nullopt : std::make_optional(found->second.write.value);
  }

  std::vector<model::BacklogEntry> oldest(std::size_t count) override {
    return {entries.begin(), entries.begin() + static_cast<std::ptrdiff_t>(std::min(count, entries.size()))};
  }

  void settle(const model::FlushMark& mark) override {
    while (!entries.empty() && entries.front().generation == mark.generation && entries.front().id <= mark.last) {
      const model::BacklogEntry& entry = entries.front();
      std::erase_if(overlays, [&](const auto& each) { return each.second.id == entry.id; });
      if (entry.id == mark.last && !mark.refusal.empty()) dead.push_back(entry.write);
      entries.erase(entries.begin());
    }
  }
};

}  // namespace freshet::fakes
