#pragma once

#include <string>
#include <vector>

#include "postgres/schema/inspector.h"

namespace freshet::postgres {

/// Refreshes `inspector`, waiting out brief locks as a command can afford to, and returns a message for each thing
/// that a rule names and the database does not have; if there is none, for each `load` that row security would filter.
std::vector<std::string> find_misfits(Connection& connection, Inspector& inspector);

/// Throws the first kind as a ConfigError. A `load` that fails is no reason to stop invalidating.
void require_fit(Connection& connection, Inspector& inspector);

/// Warnings about `via` queries that read a table which their rule does not follow, and about queries that row security
/// would filter.
std::vector<std::string> find_unwatched_reads(Connection& connection, const Inspector& inspector);

}  // namespace freshet::postgres
