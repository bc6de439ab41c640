#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gateway/commands.h"
#include "rules/router.h"

namespace freshet::gateway {

/// An argument that is a key.
struct KeyArgument {
  std::size_t place = 0;
  rules::Match match;
};

/// What the rules make of a request.
struct Plan {
  enum class Kind {
    pass,  ///< It is Redis's.
    refuse,
    serve,
    guard,  ///< It is Redis's, and has cache-aside keys. See KeyGuard.
  };

  Kind kind = Kind::pass;
  Role role = Role::plain;
  std::string refusal;            ///< A reply.
  std::vector<KeyArgument> keys;  ///< All that a request to serve or guard has, matched or not.
  /// What to carry out in its place, if that differs: with cache-aside keys as the log spells them, and GET or MGET for
  /// Freshet's own.
  Request rewritten;
  std::optional<protocol::Level> level;  ///< That those have asked for.

  /// Whether some of the keys are Redis's alone.
  bool is_mixed() const;

  bool is_all_cache_aside() const;  ///< Of the keys that match.

  /// Whether it would run a rule's `write` or `delete`.
  bool writes_sql() const;
};

/// Whether a request of this role runs SQL of the rule's to change its key.
bool runs_sql(Role role, const rules::Rule& rule);

/// For a request in the database that the rules are of.
Plan plan_for(const Command& command, const Request& request, const rules::Router& router);

}  // namespace freshet::gateway
