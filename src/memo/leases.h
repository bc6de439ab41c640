#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/clock.h"
#include "memo/entry.h"
#include "memo/session.h"
#include "memo/untracked.h"
#include "model/evidence.h"

namespace freshet::memo {

/// The most that one call may have, with the cached functions that it calls.
inline constexpr std::size_t kMostQueries = 1000;
inline constexpr std::size_t kMostStamps = 5000;
inline constexpr std::size_t kDeepestNesting = 64;

/// A call that takes longer stores nothing.
inline constexpr Millis kLongestCall = std::chrono::minutes(10);

/// What a call was given its lease for. It never changes.
struct Grant {
  std::string token;
  std::string user;  ///< Of Redis.
  std::string name;
  std::string key;  ///< Of its Entry.
  Session session;
  Syntax syntax;
  std::optional<Untracked> obstacle;  ///< To all its queries.
  bool is_exclusive = false;          ///< It is in the key's guard, so others wait for it.
  Micros time{0};                     ///< By the key's shard, before any of its queries.
  std::shared_ptr<const model::ParsedShapes> shapes;
};

/// What a call has come to depend on.
struct Footprint {
  Stamps stamps;
  Micros age{0};                     ///< Of the oldest cached value that it has used, when it began.
  Instant expires = Instant::max();  ///< When the first of those does.
  Micros elapsed{0};                 ///< From its beginning to its end.
  bool is_late = false;              ///< Some stamp was taken after the snapshot that its query read.
  std::optional<Untracked> untracked;
};

/// The calls that are being computed through this process. Whatever happens to one happens to those around it too. A
/// token that is not known is ignored. Past the limits, the oldest calls are forgotten. Thread-safe.
class Leases {
 public:
  static constexpr std::size_t kMostCalls = 20'000;
  static constexpr std::size_t kMostStampsInAll = 500'000;

  explicit Leases(const Clock& clock) : clock_(clock) {}

  /// `parent` may be empty. `expected` are the stamps that the last computation read.
  void add(std::shared_ptr<const Grant> grant, std::string_view parent, std::vector<std::string> expected);

  /// Null unless it is `user`'s.
  std::shared_ptr<const Grant> find(std::string_view token, std::string_view user);

  /// Whether the call, or one around it, is for the entry `key`.
  bool computes(std::string_view token, std::string_view key);

  /// Counts a query. Returns why the call stores nothing, if that is known. Throws Untracked past the limit.
  std::optional<Untracked> begin_query(std::string_view token);

  /// Adds the stamps of a query that has yet to run.
  void add_query(std::string_view token, const Stamps& stamps);

  /// Adds a cached value that the call has used, and that was `age` old then.
  void add_value(std::string_view token, const Stamps& stamps, Micros age, Duration life);

  void spoil(std::string_view token, const Untracked& why);

  /// The stamps that it is expected to need, if it has no snapshot yet.
  std::vector<std::string> expected(std::string_view token);

  /// From now on its queries read a snapshot that begins after `taken` were, and after those that it has.
  void begin_snapshot(std::string_view token, const Stamps& taken);

  /// Forgets the call. The calls around it must not outlive `life`. Nothing if it is not known.
  std::optional<Footprint> end(std::string_view token, std::optional<Duration> life);

 private:
  struct Call {
    std::shared_ptr<const Grant> grant;
    std::string parent;
    Instant began;
    std::vector<std::string> expected;
    Footprint footprint;
    std::optional<Stamps> before_snapshot;
    std::size_t queries = 0;
    std::size_t weight = 0;
  };

  /// The call and those around it, from the inside. These need the mutex.
  std::vector<Call*> chain(std::string_view token);
  static void note(Call& call, const std::string& stamp, const std::string& value);
  void reweigh(std::span<Call* const> calls);
  void forget(std::list<Call>::iterator call);

  const Clock& clock_;
  std::mutex mutex_;
  std::list<Call> calls_;  ///< The oldest first.
  std::unordered_map<std::string_view, std::list<Call>::iterator> by_token_;
  std::size_t weight_ = 0;
};

}  // namespace freshet::memo
