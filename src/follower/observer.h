#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "follower/reason.h"
#include "model/change.h"
#include "rules/mapping/invalidation_trace.h"

namespace freshet::follower {

enum class Role {
  starting,  ///< It has yet to connect, or is starting again after a failure.
  standby,
  leader,
};

/// A rule or a shape, as the leader follows it.
struct Followed {
  struct Table {
    std::string name;
    std::string why_wide;
  };

  std::string name;           ///< A shape's is its id.
  std::vector<Table> tables;  ///< For each of its dependencies.
  std::string sql;            ///< Of a shape, as is the next.
  std::string incarnation;
};

/// How far the walks have got, from 0 to 1, that drop all keys of a rule. By the rule's pattern.
using WholeSweeps = std::map<model::KeyPattern, double>;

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

  /// What the indexes of rules stand for from now on: the config's rules, and then the shapes.
  virtual void follows(std::vector<Followed> rules) = 0;

  /// All earlier purges are done, but for these. With `lacks_shards`, a shard that is down has been left out.
  virtual void sweeping(const WholeSweeps& sweeps, bool lacks_shards) = 0;

  /// These have been queued.
  virtual void purging(const Reason& reason, const std::set<model::Purge>& purges) = 0;
};

}  // namespace freshet::follower
