#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "redis/resp/resp.h"

namespace freshet::redis {

/// One command of a Pipeline, which it refers to.
struct RoutedCommand {
  std::string_view bytes;
  std::uint16_t slot = 0;

  std::vector<std::string_view> arguments() const;
};

/// Takes apart a pipeline of Freshet's own, in which no command has keys of two slots. One without keys, such as TIME,
/// goes with the one before it, or else with the one after.
std::vector<RoutedCommand> route_commands(const Pipeline& pipeline);

}  // namespace freshet::redis
