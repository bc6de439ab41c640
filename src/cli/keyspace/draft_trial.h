#pragma once

#include <string>
#include <vector>

#include "cli/keyspace/draft.h"
#include "config/config.h"

namespace freshet::cli {

/// Holds drafts against the database and the cached values, and gives each its evidence or a doubt. `keys` are the
/// whole sample, sorted. It only reads, and only by unique keys, and gives up on the database after half a minute.
/// Throws Error if a server is lost.
void try_drafts(std::vector<Draft>& drafts, const config::Config& servers, const std::vector<std::string>& keys);

}  // namespace freshet::cli
