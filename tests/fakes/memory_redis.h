#pragma once

#include <map>
#include <string>

#include "model/recent_changes.h"
#include "model/store/fill_store.h"
#include "model/store/store.h"

namespace freshet::fakes {

/// A Redis shard in memory. The contract suite holds it to what the real one does. Not thread-safe.
class MemoryRedis : public model::Store, public model::FillStore {
 public:
  static inline const std::string kWatermarkKey = "freshet:freshet:watermark";
  static inline const std::string kManifestKey = "freshet:freshet:rules";
  static inline const std::string kChangesKey = "freshet:freshet:changes";

  struct Item {
    std::string bytes;
    Micros expires = Micros::max();
  };

  std::map<std::string, Item, std::less<>> items;
  Micros clock{std::chrono::hours(1)};
  std::string history = "first";
  bool tracks = true;           ///< While it is false, trackers are refused and lost.
  bool announces_late = false;  ///< Only when a tracker catches up.
  std::size_t scans = 0;

  model::Value get(std::string_view key) const;
  void set(std::string_view key, std::string_view bytes) { items[std::string(key)] = {std::string(bytes)}; }
  model::Seen peek(std::string_view key) const;
  /// The list of recent changes, from which nothing ever ages out; nothing if there is none.
  std::optional<std::vector<model::ChangeEntry>> changes() const;
  void raise_begun(const model::Position& begun);

  std::string read_watermark() override { return get(kWatermarkKey).value_or(""); }
  std::string read_manifest() override { return get(kManifestKey).value_or(""); }
  model::Checkpoint read_checkpoint() override { return {read_watermark(), read_manifest()}; }
  bool replace_checkpoint(std::string_view expected, const model::Checkpoint& next) override;
  void invalidate(std::span<const std::string> keys, const std::optional<model::Position>& begun) override;
  model::ScanPage scan(std::uint64_t cursor, std::string_view glob, std::size_t count) override;
  void record_changes(std::string_view entry, Millis keep) override;
  Micros time() override { return clock; }
  std::string server() const override { return history; }
  std::unique_ptr<model::KeyTracker> track(const std::set<std::string>& prefixes) override;

  model::Look look(Keys keys, bool with_watermark) override;
  model::Claims lease(Keys keys, std::string_view lease, Millis window, std::optional<Micros> outdated) override;
  std::size_t fill(std::span<const model::Fill> fills, std::string_view lease) override;
  void release(Keys keys, std::string_view lease) override;
};

}  // namespace freshet::fakes
