#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lab/site/table.h"

namespace freshet::lab {

enum class Outcome { fresh, stale_briefly, stale_until_ttl, write_lost, not_applicable };

/// As the JSON spells it.
std::string_view name_of(Outcome outcome);

/// What it means, as a sentence.
std::string_view meaning_of(Outcome outcome);

/// What the servers had for one row.
struct Holdings {
  std::optional<Version> cached;
  std::optional<Version> pending;  ///< In the write-behind backlog.
  Version database = 0;
  std::optional<Version> replica;  ///< Nothing if the race has none.

  /// "0", "-", or "0, queued 1".
  std::string redis_text() const;
};

struct Step {
  enum class Place { none, redis, database, replica };

  std::string actor;  ///< Empty for something that just happens.
  Place place = Place::none;
  std::string action;
  Holdings after;
  bool stale = false;  ///< It is a read that returned something older than a commit acknowledged before it began.
};

struct Timeline {
  Outcome outcome = Outcome::not_applicable;
  std::vector<Step> steps;
};

}  // namespace freshet::lab
