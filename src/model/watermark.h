#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/time.h"
#include "model/key_pattern.h"
#include "model/position.h"
#include "model/store/index_report.h"
#include "model/store/leader_report.h"

namespace freshet::model {

/// Keys to drop for a reason that replaying the log would not give again.
struct Purge {
  std::string key_template;  ///< Of the rule. A follower that no longer has the rule leaves its keys alone.
  KeyPattern pattern;

  auto operator<=>(const Purge&) const = default;
};

/// How far the keys of a rule trail the watermark, while `max_staleness` puts off some of their deletes.
struct Deferral {
  Micros lag{0};       ///< For these keys, `as_of` is this much earlier.
  Offset applied = 0;  ///< And this stands for `applied`.

  /// Makes it true of the keys of `other` too.
  void cover(const Deferral& other) { *this = {std::max(lag, other.lag), std::min(applied, other.applied)}; }

  bool operator==(const Deferral&) const = default;
};

/// By the pattern of the rule.
using Deferrals = std::map<KeyPattern, Deferral>;

inline void add_deferral(Deferrals& deferrals, const KeyPattern& pattern, const Deferral& deferral) {
  deferrals.try_emplace(pattern, deferral).first->second.cover(deferral);
}

/// The next part of the log to be released.
struct KeptLog {
  Offset before = 0;
  Millis waited{0};  ///< For how long leaders have run since `resume` was that far.

  bool operator==(const KeptLog&) const = default;
};

/// What a Redis shard's contents can be trusted for, and where the follower resumes. It lives on that shard, so a
/// Redis that loses deletes loses the watermark that vouched for them. resume <= swept <= applied.
struct Watermark {
  std::string era;
  Offset begun = 0;         ///< No invalidation has been sent for a later commit. Within an era it only rises.
  std::uint64_t term = 0;   ///< Goes up each time a follower takes the lead.
  std::uint64_t nonce = 0;  ///< Drawn for each term, since terms count from 1 again when the watermark is lost.
  Offset applied = 0;       ///< Earlier commits have no stale key, but for those that the lists below match.
  Offset swept = 0;         ///< The same, with no exception.
  Offset resume = 0;        ///< Earlier commits need nothing more, not even a second delete.
  Micros as_of{0};          ///< By the shard's clock: `applied` covers every commit that was visible then.
  std::string manifest;     ///< The digest of the Manifest that goes with this.
  std::string server;       ///< The shard's replication id.
  /// How far back the shard's list of recent changes reaches. Zero if the leader keeps none. See RecentChanges.
  Millis recorded{0};
  std::set<Purge> purging;
  std::set<KeyPattern> sweeping;
  /// Stored as `sweeping` with two more fields, so a release that does not know those vouches for none of the keys.
  Deferrals deferred;
  IndexReport index;
  std::uint64_t new_shapes = 0;  ///< Those that the leader has been asked to track, and has yet to look at.
  std::string node;    ///< In a cluster, the id of the node that it is on. It can be carried to another with its slot.
  std::string slots;   ///< In a cluster, the only slots that it speaks for. See encode_slots().
  std::string anchor;  ///< What the database knows this era's log by. See db::ChangeLog::anchor().
  std::optional<KeptLog> kept;
  LeaderReport report;

  Position applied_position() const { return {era, applied}; }
  Position swept_position() const { return {era, swept}; }

  /// The patterns of both `purging` and `sweeping`: the keys that it does not vouch for at all.
  std::set<KeyPattern> pending() const;

  /// The first line, "v1 ERA BEGUN", has a fixed width, so that scripts can raise `begun` in place.
  std::string encode() const;

  /// Throws FormatError, or ConfigError for the format of a later release.
  static Watermark decode(std::string_view text);

  bool operator==(const Watermark&) const = default;
};

}  // namespace freshet::model
