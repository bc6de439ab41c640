#include <fmt/core.h>

#include "app/catch_up.h"
#include "app/commands.h"
#include "base/error.h"

namespace freshet::app {

Outcome sync_command(const Config& config, Millis timeout) {
  if (const std::optional<std::string> reason = wait_for_follower(config, timeout)) {
    throw Error(fmt::format("timed out after {}: {}", format_duration(timeout), *reason));
  }
  return Outcome::fine;
}

}  // namespace freshet::app
