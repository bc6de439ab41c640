#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gateway/commands/plan.h"
#include "redis/store/misses.h"

namespace freshet::gateway {

/// What a command, or a transaction, does with one cache-aside key.
struct Access {
  using Effect = redis::WriteEnd::Effect;

  std::shared_ptr<const rules::Route> route;
  std::string key;
  std::optional<model::Level> read;  ///< It gives the client the value, which must meet this level.
  std::optional<Effect> effect;
  bool may_answer = false;  ///< What it writes could have been loaded. What a counter adds could not.
  std::string digest;       ///< Of that. See redis::WriteBegin.
  bool is_part = false;     ///< It could be one of several commands that build a value.

  const rules::Rule& rule() const { return route->rule(); }

  /// Whether it can bring data, which a change may have outdated.
  bool adds() const { return effect >= Effect::change; }

  /// Becomes what this and then `next` do together.
  void follow_with(const Access& next);
};

/// The reply of a write that has not been kept.
enum class IfLost {
  as_is,
  nil,
  zero,
  error,      ///< No reply of the command's would say so.
  nil_for_ok  ///< A script's OK is taken for a SET's.
};

/// Whether the write is one that can fail of itself, and so need not be run in order to lose.
inline bool is_conditional(IfLost if_lost) {
  return if_lost != IfLost::as_is && if_lost != IfLost::nil_for_ok;
}

/// `reply` is what Redis has said, or empty if the command was not run.
std::string lost_reply(IfLost if_lost, std::string_view reply, bool resp3);

/// Whether a command that Redis calls read-only tells of a value, and not only of its size, type or life.
bool reads_value(const redis::Request& request);

/// For a request of RequestPlan::Kind::guard: each cache-aside key once. Reads are at `level`, or else at their rule's.
std::vector<Access> accesses_of(const Command& command, const redis::Request& request, const RequestPlan& plan,
                                const std::optional<model::Level>& level);
IfLost if_lost(const Command& command, const redis::Request& request);

/// Whether a SET, which has its key and its value, has the option GET.
bool wants_old_value(const redis::Request& set);

/// A key that does not exist, and that a user who may read `key` probably may. Reading it gives a command's own reply
/// for a miss.
std::string absent_twin(std::string_view key);
bool is_absent_twin(std::string_view key);

}  // namespace freshet::gateway
