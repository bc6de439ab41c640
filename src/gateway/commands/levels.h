#pragma once

#include <optional>
#include <span>
#include <string>

#include "model/level.h"
#include "redis/resp/request_parser.h"

namespace freshet::gateway {

// Levels as clients write them.

inline constexpr std::string_view kLevelWords =
    "eventual, within MILLISECONDS, after POSITION or latest. A position is a reply to FRESHET.POSITION.";

/// Nothing unless `words` are one of those, and no more.
std::optional<model::Level> read_level(std::span<const std::string> words);
/// For one or more `words` that are no level. It names the first word that is wrong.
std::string level_problem(std::span<const std::string> words);
std::string level_text(const model::Level& level);

struct LeveledRead {
  redis::Request plain;  ///< A GET or an MGET.
  std::optional<model::Level> level;
  std::string refusal;  ///< A reply, in place of those.
};

/// For FRESHET.GET and FRESHET.MGET, with enough arguments.
LeveledRead read_leveled(const redis::Request& request);

}  // namespace freshet::gateway
