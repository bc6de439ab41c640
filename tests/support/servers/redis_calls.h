#pragma once

#include <string>

#include "redis/store/commands.h"
#include "sandbox/redis_server.h"

namespace freshet::support {

/// How often `server` has run `command`, such as "scan" or "acl|getuser", since its start or CONFIG RESETSTAT.
inline int calls_of(const sandbox::RedisServer& server, const std::string& command) {
  const std::string line = redis::info_field(server.call({"INFO", "commandstats"}).text, "cmdstat_" + command);
  return line.empty() ? 0 : std::stoi(line.substr(line.find('=') + 1));
}

}  // namespace freshet::support
