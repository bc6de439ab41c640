#pragma once

#include <string>
#include <vector>

#include "cli/keyspace/draft.h"
#include "cli/keyspace/sample.h"
#include "config/config.h"

namespace freshet::cli {

/// Holds drafts against the database and the cached values, and gives each its evidence or a doubt. It only reads, and
/// only by unique and foreign keys, and gives up on the database after half a minute. Throws Error if a server is lost.
void try_drafts(std::vector<Draft>& drafts, const config::Config& servers, const std::vector<db::TableOutline>& tables,
                const KeySample& sample);

}  // namespace freshet::cli
