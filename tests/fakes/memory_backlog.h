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

  std::vector<model::BacklogEntry> after(model::EntryId id, std::size_t count) override {
    const auto first = std::ranges::upper_bound(entries, id, {}, &model::BacklogEntry::id);
    return {first, first + std::min(static_cast<std::ptrdiff_t>(count), entries.end() - first)};
  }

  void settle(const model::Settlement& settlement) override {
    auto entry = std::ranges::lower_bound(entries, settlement.first, {}, &model::BacklogEntry::id);
    while (entry != entries.end() && entry->generation == settlement.generation && entry->id <= settlement.last) {
      if (std::ranges::count(settlement.kept, entry->id) > 0) {
        ++entry;
        continue;
      }
      std::erase_if(overlays, [&](const auto& each) { return each.second.id == entry->id; });
      if (entry->id == settlement.last && !settlement.refusal.empty()) dead.push_back(entry->write);
      entry = entries.erase(entry);
    }
  }
};

}  // namespace freshet::fakes
