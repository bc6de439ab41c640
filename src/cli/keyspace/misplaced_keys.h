#pragma once

#include "cli/keyspace/sample.h"
#include "db/source.h"
#include "rules/keys/router.h"

namespace freshet::cli {

/// Looks for signs that the application's keys are not where the rules say: that they are spelled otherwise, or are in
/// another database. `here` is a sample of `endpoint`. A rule without keys is no such sign.
db::Diagnosis find_misplaced_keys(const rules::Router& router, const redis::Endpoint& endpoint, const KeySample& here);

}  // namespace freshet::cli
