#pragma once

#include "db/database.h"
#include "rules/mapping/mapper.h"

namespace freshet::follower {

/// Runs the `via` queries that `invalidations` asks for, and puts their keys in its drops. A query that fails costs
/// precision, not correctness: its keys become a pattern.
void run_lookups(db::Database& database, const rules::Mapper& mapper, rules::InvalidationBatch& invalidations);

}  // namespace freshet::follower
