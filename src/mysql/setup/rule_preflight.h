#pragma once

#include <string>
#include <vector>

#include "mysql/schema/inspector.h"
#include "mysql/setup/server.h"

namespace freshet::mysql {

// `inspector` must have been refreshed. Each message has a rule's place and the fix.

/// Tables, columns and queries that the rules name and that the account does not find.
std::vector<std::string> find_misfits(Connection& connection, const Inspector& inspector, const ServerFacts& facts);

/// Tables whose changes are not all in the log. With `derived`, those that only a rule's SQL names, which is then not
/// cached; otherwise the rest.
std::vector<std::string> find_blind_tables(const Inspector& inspector, const ServerFacts& facts, bool derived);

/// Rules that a cascade sweeps, MyISAM tables, and tables that a `via` reads but that are not followed. There must be
/// no misfit.
std::vector<std::string> find_weak_rules(Connection& connection, const Inspector& inspector);

}  // namespace freshet::mysql
