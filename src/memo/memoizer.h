#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <variant>

#include "memo/function_stats.h"
#include "memo/leases.h"
#include "memo/shape_finder.h"
#include "model/level.h"
#include "model/store/fill_store.h"
#include "model/store/stamp_store.h"
#include "reader/shared_barrier.h"

namespace freshet::memo {

struct Counters {
  using Count = std::atomic<std::uint64_t>;

  Count hits, misses, waits, stores, refused_stores;
  std::array<Count, Untracked::kCauseNames.size()> untracked;  ///< Queries, by their cause.
};

struct Options {
  std::string name;  ///< The follower's.
  db::Dialect dialect = db::Dialect::postgres;
  std::function<model::Position()> barrier;  ///< Throws Error.
  Duration timeout = std::chrono::seconds(1);
  Duration follower_wait = Millis(50);
  Millis window = std::chrono::seconds(10);  ///< Others wait for one that computes a value no longer than this.
};

/// Serves cached functions. It never sees the database: the application runs its own queries, and says so first.
/// Calls block, and throw Error if Redis fails. `user` is the Redis user that asks. Thread-safe.
class Memoizer {
 public:
  struct Stores {
    model::FillStore& values;
    model::StampStore& stamps;
    model::Requests& requests;
    model::Notes* notes = nullptr;
  };

  /// What the arguments refer to must outlive this.
  Memoizer(Stores stores, const Clock& clock, Options options);

  struct Question {
    std::string name;
    std::string user;
    model::Level level{model::Level::Kind::latest};
    std::string parent;
    std::optional<std::string> session;
    bool may_store = true;
  };

  struct Answer {
    enum class Kind : std::uint8_t { hit, lease, wait };

    Kind kind = Kind::wait;
    std::string text;  ///< The value, or the token.
  };

  Answer look_up(const Question& question);

  /// Takes the stamps of a query that is about to run. Returns why the call will store nothing, if it will not.
  std::optional<Untracked> reads(std::string_view token, std::string_view user, std::string_view sql,
                                 std::span<const std::string> parameters);

  /// The call's queries are about to share one snapshot. A stamp must be older than that, so it now takes those that
  /// the last computation read.
  void snapshot(std::string_view token, std::string_view user);

  /// Both end the lease. The first returns whether it has stored `value`.
  bool store(std::string_view token, std::string_view user, std::string value, Millis ttl);
  void abandon(std::string_view token, std::string_view user);

  /// Nothing if the lease is not known. It does not block.
  std::optional<std::string> name_of(std::string_view token, std::string_view user);

  const Counters& counters() const { return counters_; }
  const FunctionStats& functions() const { return functions_; }

 private:
  struct Sight {
    model::Seen seen;
    model::Evidence evidence;
  };

  enum class Validity : std::uint8_t { fresh, unvouched, changed };

  std::vector<Sight> look(std::span<const std::string_view> keys);
  std::optional<Untracked> obstacle(const Grant* parent, const Session& session, const model::Evidence& evidence,
                                    Syntax& syntax);
  Validity validate(const Entry& entry, Micros now, model::Level level);
  Answer lend(const Question& question, Grant grant, const Sight& sight, std::vector<std::string> expected, bool alone);
  Stamps take(std::span<const std::string> stamps, Millis life);
  std::vector<std::string> stamps_of(const Statement& statement, const Grant& grant);
  void report(const Untracked& why, const Grant& grant, std::string_view shape);
  bool put(const Grant& grant, const Entry& entry, Millis ttl);
  bool keep(const Grant& grant, const Footprint& footprint, std::string value, Millis ttl);
  void release(const Grant& grant);
  void count(const Grant& grant, const Footprint& footprint, FunctionStats::Outcome outcome, Millis ttl);

  Stores stores_;
  const Clock& clock_;
  Options options_;
  model::WatermarkParser watermarks_;
  reader::SharedBarrier barrier_;
  ShapeFinder shapes_;
  Leases leases_;
  Counters counters_;
  FunctionStats functions_;
  LossySet<4096> uncacheable_;  ///< Keys whose callers need not wait for each other, since none will store.
  std::mutex mutex_;
  std::pair<std::string, Session> own_session_;
  std::set<std::string> reported_;
};

}  // namespace freshet::memo
