#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/time.h"
#include "model/key_pattern.h"

namespace freshet::model {

// A write that answers no miss is safe unless its key has changed within the fill window: it cannot be older than that,
// and any later change will delete it. So the leader appends to a list on each shard what it is about to invalidate,
// and a gateway puts a witness in the guard, reads the list, and then writes only while the witness is there.

/// One entry of the list.
struct ChangeEntry {
  std::vector<std::uint64_t> keys;  ///< See key_hash().
  std::set<KeyPattern> patterns;
  Millis ahead{0};          ///< The patterns also stand for all their changes of this long to come.
  bool everything = false;  ///< Nothing is known of the time before. Every list begins with such an entry.
  bool first_run = false;   ///< With that: Redis had no watermark, as when Freshet has never run.

  bool empty() const { return keys.empty() && patterns.empty() && !everything; }

  /// Lines that begin with "v1", then a NUL, then eight bytes for each key.
  std::string encode() const;

  /// What it cannot read, it takes for `everything`.
  static ChangeEntry decode(std::string_view bytes);

  bool operator==(const ChangeEntry&) const = default;
};

/// FNV-1a, of 64 bits. It is a part of the stored format.
std::uint64_t key_hash(std::string_view key);

/// What a gateway has read of one shard's list. Times are by that shard's clock.
class RecentChanges {
 public:
  void add(const ChangeEntry& entry, Micros time);
  void forget_before(Micros time);

  /// Whether `key` may have changed at `time` or later.
  bool changed_since(std::string_view key, Micros time) const;

 private:
  struct Rest {
    Micros time{0};
    std::shared_ptr<const re2::RE2> expression;  ///< Null for anything at all.
  };

  void add_pattern(const KeyPattern& pattern, Micros time);

  Micros everything_{0};
  std::unordered_map<std::uint64_t, Micros> keys_;
  std::deque<std::pair<Micros, std::uint64_t>> order_;                        ///< Of those.
  std::map<std::string, std::map<std::string, Rest>, std::less<>> patterns_;  ///< By prefix.
  std::set<std::size_t> prefix_sizes_;
  std::map<std::string, std::weak_ptr<const re2::RE2>> compiled_;
};

}  // namespace freshet::model
