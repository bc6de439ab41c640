#pragma once

#include <string>
#include <vector>

#include "config/config.h"

namespace freshet::config {

/// What a running process makes of a config that has been read again.
struct Reload {
  Config config;                      ///< The new one, but with the old values of `ignored`.
  std::vector<std::string> ignored;   ///< The settings that differ, and take a restart.
  rules::Rules unchecked;             ///< The rules that are new, or whose SQL or use has changed.
  bool retires_write_behind = false;  ///< Some writes in the backlog could no longer be flushed, or would be overtaken.
  bool removes_load = false;          ///< The next leader will purge keys that are no rule's.

  /// Throws ConfigError if `read` is for other servers.
  static Reload of(const Config& running, Config read);
};

}  // namespace freshet::config
