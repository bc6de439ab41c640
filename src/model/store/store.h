#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "model/position.h"
#include "model/store/key_tracker.h"

namespace freshet::model {

/// The stored forms of a Watermark and its Manifest; empty where the key does not exist.
struct Checkpoint {
  std::string watermark;
  std::string manifest;
};

/// How far a scan of one hash table has got, from 0 to 1. SCAN counts with its cursor's bits reversed. A cluster's node
/// may have many tables: see redis::ScanGauge.
inline double scanned_fraction(std::uint64_t cursor) {
  double fraction = 0;
  for (double bit = 0.5; cursor != 0; cursor >>= 1U, bit /= 2) fraction += static_cast<double>(cursor & 1U) * bit;
  return fraction;
}

/// A shard whose watermark is older than the others' by more than this is purged. The others would wait for a replay.
inline constexpr Duration kLongestReplay = std::chrono::seconds(60);

/// The slots that a cluster's watermarks do not speak for, since they have changed owner or their shard has lost its
/// watermark. They are spoken for again once the rules' keys in them have been purged.
class StraySlots {
 public:
  virtual ~StraySlots() = default;

  /// Takes on those that are at rest. Returns how many.
  virtual std::size_t begin_purge() = 0;

  /// As Store::scan(), for the keys in those.
  virtual ScanPage scan_strays(std::uint64_t cursor, std::string_view glob, std::size_t count) = 0;

  /// The next checkpoint will speak for those that have stayed at rest.
  virtual void end_purge() = 0;

  /// The primaries that are down: why, by address. They get no deletes, and their watermarks stay as they were.
  virtual std::map<std::string, std::string> absences() const = 0;
  /// The log reaches back only to `start`. If that is enough for some of the shards that were last read, the others
  /// count as having no watermark from the next read on. Returns whether it is.
  virtual bool leave_behind(Offset start) = 0;
};

/// Redis, as the follower needs it. A cluster is shown as one server, with the least that all its watermarks say.
/// All calls reach the same servers, in order, and it never reconnects: that is
/// what lets a watermark vouch for the deletes before it. After an exception it must not be used. Not thread-safe.
class Store {
 public:
  virtual ~Store() = default;

  /// Empty if there is none.
  virtual std::string read_watermark() = 0;

  /// Reads both keys in one atomic step.
  virtual Checkpoint read_checkpoint() = 0;

  /// Writes `next` in one atomic step, if the server is still server() and the stored watermark is `expected`, but
  /// for `begun`. A higher `begun` of the same era is kept. An empty manifest leaves the stored one, which must exist.
  /// Returns whether it wrote. Works on a server that is out of memory.
  virtual bool replace_checkpoint(std::string_view expected, const Checkpoint& next) = 0;

  /// Raises the watermark's `begun` to `begun`, if there is one. Then removes each key's guard, and the key no
  /// earlier than that. A key that is_reserved() is left alone.
  virtual void invalidate(std::span<const std::string> keys, const std::optional<Position>& begun) = 0;

  /// As invalidate(), but it may return while Redis is still at it. The next call on this object first waits for that,
  /// and throws if it failed.
  virtual void begin_invalidating(std::span<const std::string> keys, const Position& begun) { invalidate(keys, begun); }

  /// Appends `entry`, a ChangeEntry's stored form, to each shard's list of recent changes, unless it is empty. Entries
  /// that are older than `keep` go. A list that is not there is begun. It may be put off until the next call on this
  /// object, and then comes first.
  virtual void record_changes(std::string_view entry, Millis keep) = 0;

  /// Looks at about `count` keys. A key that exists from the first page to the last is on one of them.
  virtual ScanPage scan(std::uint64_t cursor, std::string_view glob, std::size_t count) = 0;

  /// The shard's own clock.
  virtual Micros time() = 0;

  /// Names the server's history, which changes when it restarts or is promoted. Empty if the server will not say.
  virtual std::string server() const = 0;

  /// Begins to hear of the keys that have one of `prefixes`, and of their guards. This object must outlive the
  /// result. Throws TrackingLost.
  virtual std::unique_ptr<KeyTracker> track(const std::set<std::string>& /*prefixes*/) {
    throw TrackingLost("this store does not announce keys");
  }

  /// Null but in a cluster.
  virtual StraySlots* strays() { return nullptr; }
};

}  // namespace freshet::model
