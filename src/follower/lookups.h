#pragma once

#include "protocol/database.h"
#include "rules/mapper.h"

namespace freshet::follower {

/// Runs the `via` queries that `harvest` asks for, and puts their keys in its drops. A query that fails costs
/// precision, not correctness: its keys become a pattern.
void answer_questions(protocol::Database& database, const rules::Mapper& mapper, rules::Harvest& harvest);

}  // namespace freshet::follower
