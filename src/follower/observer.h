#pragma once

#include <span>
#include <string_view>

#include "follower/reason.h"
#include "model/change.h"
#include "rules/mapping/invalidation_trace.h"

namespace freshet::follower {

enum class Role {
  starting,  ///< It has yet to connect, or is starting again after a failure.
  standby,
  leader,
};

/// Is told what a follower does, on the follower's thread. It must not wait.
class Observer {
 public:
  virtual ~Observer() = default;

  /// `failure` is what has ended the last attempt to follow, if anything has.
  virtual void became(Role role, std::string_view failure) = 0;

  /// Redis has deleted `keys` exact keys of a rule. With `sweeps`, a sweep has been queued for others.
  virtual void dropped(std::size_t rule, std::size_t keys, bool sweeps) = 0;

  /// Redis has deleted all exact keys of `entries`. Those that commit before `replayed` had been applied before.
  virtual void applied(std::span<const model::Entry> entries, model::Offset replayed,
                       rules::InvalidationTrace trace) = 0;

  /// These have been queued.
  virtual void purging(const Reason& reason, const std::set<model::Purge>& purges) = 0;
};

}  // namespace freshet::follower
