#pragma once

#include <compare>
#include <map>
#include <set>
#include <string>

#include "model/watermark.h"

namespace freshet::follower {

enum class Cause {
  no_watermark,
  new_era,
  log_lost,
  unfinished,  ///< An earlier leader began it.
  rule_changed,
  rule_removed,
  schema_changed,
  slots_moved,
  truncate,
  overflow,
  unlogged,
  asked,  ///< By `freshet purge`.
};

/// Why all keys of some rules go.
struct Reason {
  Cause cause{};
  std::string text;  ///< What follows "because".

  auto operator<=>(const Reason&) const = default;
};

using Purges = std::map<Reason, std::set<model::Purge>>;

}  // namespace freshet::follower
