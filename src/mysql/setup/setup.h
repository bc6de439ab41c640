#pragma once

#include <string>

#include "db/source.h"
#include "mysql/setup/server.h"

namespace freshet::mysql {

// Only a MySQL without GTIDs needs anything to be made: the HeartbeatWriter's table. `name` is the follower's.

/// A message, with its fix, if the marker is needed and cannot be written; otherwise empty.
std::string heartbeat_problem(Connection& connection, const std::string& name, const ServerFacts& facts);

/// Throws Error, with the fix.
void set_up(Connection& connection, const std::string& name, const ServerFacts& facts, const db::Report& report);

/// What set_up() would run, as a script for an administrator.
std::string setup_script(Connection& connection, const std::string& name, const ServerFacts& facts);

/// Throws Error while a follower runs.
void tear_down(Connection& connection, const std::string& name, const db::Report& report);

}  // namespace freshet::mysql
