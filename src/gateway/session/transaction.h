#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "gateway/cache_aside/key_guard.h"
#include "gateway/commands/plan.h"
#include "gateway/session/reply_queue.h"

namespace freshet::gateway {

/// What a client has queued since MULTI. Redis queues its own commands, and those on cache-aside keys, which are
/// guarded at EXEC. Those that the gateway serves are kept here, and are served just after EXEC, with their replies in
/// their places: they keep their guarantees, but are not atomic with it.
class Transaction {
 public:
  /// A command on cache-aside keys that Redis is to queue.
  struct Guarded {
    std::vector<Access> accesses;
    IfLost if_lost = IfLost::as_is;
    redis::Request read;  ///< The command, if it reads a value.
    CommandRole role = CommandRole::plain;
    std::vector<std::size_t> places;  ///< Of its keys.

    static Guarded of(const Command& command, const redis::Request& request, const RequestPlan& plan,
                      const std::optional<model::Level>& level);
  };

  /// `most_bytes` bounds what is kept. The rules are of the database `home`.
  Transaction(std::size_t most_bytes, int home) : most_bytes_(most_bytes), bytes_left_(most_bytes), home_(home) {}

  /// Decides whether Redis queues the request or it is kept. It is kept if it names a key that a kept one does, so that
  /// they stay in order; and if it is a GET or SET that `may_cross_slots`.
  void adjust(const Command& command, const redis::Request& request, bool may_cross_slots, RequestPlan& plan) const;

  /// Why the request cannot be a part of it, as a reply; empty if it can.
  std::string refusal(const Command& command, const redis::Request& request, const RequestPlan& plan) const;

  void keep(redis::Request request, const RequestPlan& plan);

  /// Redis has queued a command.
  void queued_in_redis(std::optional<Guarded> guarded);

  bool is_guarded() const { return !accesses_.empty(); }
  std::size_t bytes() const { return most_bytes_ - bytes_left_; }
  bool has_kept() const { return !kept_.empty(); }

  /// What all its commands together do with each cache-aside key.
  std::vector<Access> take_accesses() { return std::move(accesses_); }

  /// The command that has just been sent is a SELECT. Call it before queued_in_redis().
  void selects(int database) { selections_.emplace_back(in_redis_, database); }
  bool has_selected() const { return !selections_.empty(); }

  /// The database that the connection is in after EXEC, given Redis's replies and the one that it was in.
  int database_after(const std::vector<std::string_view>& replies, int before) const;

  /// The elements of EXEC's reply. `guard` is null unless it is guarded.
  std::vector<ReplyQueue::Element> merge(const std::vector<std::string_view>& replies, const KeyGuard* guard,
                                         bool resp3) &&;

 private:
  std::vector<std::pair<std::size_t, redis::Request>> kept_;  ///< Each with how many commands Redis had before it.
  std::unordered_map<std::size_t, Guarded> guarded_;          ///< By their places among Redis's.
  std::size_t in_redis_ = 0;
  std::vector<std::pair<std::size_t, int>> selections_;
  std::unordered_set<std::string> kept_keys_;
  std::vector<Access> accesses_;
  std::unordered_map<std::string, std::size_t> access_of_key_;
  std::size_t most_bytes_;
  std::size_t bytes_left_;
  int home_;
};

}  // namespace freshet::gateway
