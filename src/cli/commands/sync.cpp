#include <fmt/core.h>

#include "base/error.h"
#include "cli/commands.h"
#include "daemon/sync.h"

namespace freshet::cli {

ExitStatus sync_command(const config::Config& config, Millis timeout) {
  if (const std::optional<std::string> reason = daemon::wait_for_follower(config, timeout)) {
    throw Error(fmt::format("timed out after {}: {}", format_duration(timeout), *reason));
  }
  return ExitStatus::fine;
}

}  // namespace freshet::cli
