#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "audit/compare/batch_comparator.h"
#include "base/clock.h"

namespace freshet::audit {

/// The last word on a key.
struct KeyVerdict {
  std::shared_ptr<const rules::Route> route;
  std::string key;
  /// The latest. It is stale, is misspelled or has no TTL only if it has been so at every look. A key that has changed
  /// from one wrong value to another is not `present`: each may have been right when it was stored.
  Sighting sighting;
  bool no_ttl = false;

  bool is_stale() const { return sighting.present && sighting.comparison.is_stale(); }
  bool is_misspelled() const { return sighting.present && !sighting.proper_key.empty(); }

  /// Whether a repair drops it. It never drops what may be another kind of key, as one that cannot be compared may be.
  bool must_go() const {
    const bool is_compared = sighting.comparison.result != Comparison::Result::unknown;
    return (is_stale() || is_misspelled()) && is_compared && !sighting.doubtful;
  }
};

struct RecheckOptions {
  /// How long a key must stay wrong, with the same bytes, to be stale.
  Duration grace = std::chrono::seconds(1);
  /// Whether a running follower has yet to deal with what was committed by `time`, as far as `key` goes. May be null.
  std::function<bool(std::string_view key, Instant time)> follower_owes;
};

/// Looks again, and again, at what seems wrong, since any one look can fall between a commit and its delete.
/// Not thread-safe.
class Rechecker {
 public:
  /// A follower that owes a delete gets this long. A longer `max_staleness` is not waited out.
  static constexpr Duration kPatience = std::chrono::seconds(60);

  using Decided = std::function<void(KeyVerdict)>;

  Rechecker(CompareBatch compare_batch, const Clock& clock, RecheckOptions options, Decided decided);

  /// Takes the first look. Each key gets one verdict, now or in a later step().
  void open(const std::shared_ptr<const rules::Route>& route, std::span<const std::string> keys);

  /// When step() next has something to do; nothing once every key has its verdict.
  std::optional<Instant> due() const;

  /// Does a bounded share of the looks that are due.
  void step();

  /// Whether open() should wait, for memory's sake.
  bool full() const;

 private:
  struct Suspect {
    std::string key;
    std::size_t fingerprint = 0;
    std::optional<Millis> ttl;
    bool stale = false;
    bool no_ttl = false;
    bool misspelled = false;
    bool renewed = false;  ///< Its TTL has gone up: it was stored again, or its reads extend it.
  };

  /// Keys that were first seen together, and so are looked at together.
  struct Docket {
    std::shared_ptr<const rules::Route> route;
    Scrutiny scrutiny = Scrutiny::full;
    Comparison comparison;  ///< With `ttl_only`, what all its keys' values were found to be.
    Instant opened;
    Instant due;
    int looks = 0;
    std::vector<Suspect> suspects;
  };

  void look_again(Docket& docket);
  bool must_wait(const Docket& docket, const Suspect& suspect) const;
  void watch_ttl(std::vector<Docket>& dockets, const std::shared_ptr<const rules::Route>& route, std::string key,
                 const Comparison& comparison) const;
  void queue(Docket docket);

  CompareBatch compare_batch_;
  const Clock& clock_;
  RecheckOptions options_;
  Decided decided_;
  std::deque<Docket> dockets_;  ///< In the order in which they are due.
  std::size_t bytes_ = 0;
};

}  // namespace freshet::audit
