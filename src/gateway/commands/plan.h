#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gateway/commands/commands.h"
#include "rules/keys/router.h"

namespace freshet::gateway {

/// An argument that is a key.
struct KeyArgument {
  std::size_t place = 0;
  rules::Match match;
};

/// What the rules make of a request.
struct RequestPlan {
  enum class Kind {
    pass,  ///< It is Redis's.
    refuse,
    serve,
    guard,  ///< It is Redis's, and has cache-aside keys. See KeyGuard.
  };

  Kind kind = Kind::pass;
  CommandRole role = CommandRole::plain;
  std::string refusal;            ///< A reply.
  std::vector<KeyArgument> keys;  ///< All that a request to serve or guard has, matched or not.
  /// What to carry out in its place, if that differs: with cache-aside keys as the log spells them, and GET or MGET for
  /// Freshet's own.
  redis::Request rewritten;
  std::optional<model::Level> level;  ///< That those have asked for.

  /// Whether some of the keys are Redis's alone.
  bool is_mixed() const;

  bool is_all_cache_aside() const;  ///< Of the keys that match.

  /// Whether it would run a rule's `write` or `delete`.
  bool writes_sql() const;
};

/// Whether a request of this role runs SQL of the rule's to change its key.
bool runs_sql(CommandRole role, const rules::Rule& rule);

/// Serving a key takes many copies of it.
inline constexpr std::size_t kLongestRuleKey = std::size_t{64} << 10U;

/// For a request in the database that the rules are of. `has_level` says whether the client has asked for one.
RequestPlan plan_for(const Command& command, const redis::Request& request, const rules::Router& router,
                     bool has_level = false);

}  // namespace freshet::gateway
