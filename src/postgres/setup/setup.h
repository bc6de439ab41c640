#pragma once

#include <string>
#include <vector>

#include "db/source.h"
#include "postgres/replication/slot.h"
#include "postgres/schema/inspector.h"
#include "postgres/setup/server.h"

namespace freshet::postgres {

using db::Report;

/// What a follower does without the DDL trigger, and how to get it.
extern const std::string_view kWithoutTrigger;

/// Makes the database ready for the inspector's rules. Throws ConfigError or NotReady; it looks for reasons to refuse
/// before it changes anything, and wherever it stops, the application's writes still work.
void set_up(Connection& connection, Inspector& inspector, Retention retention, const Report& report);

/// What set_up() would run, as a script for an administrator. Where that would refuse to make the slot, the script
/// fails when it is run.
std::string setup_script(Connection& connection, Inspector& inspector, Retention retention);

inline bool may_make_slot(const ServerFacts& facts, Retention retention) {
  return facts.retention_capped || retention == Retention::any;
}

/// Removes what set_up() made, the slot first. Throws NotReady while a follower runs.
void tear_down(Connection& connection, const std::string& name, const Report& report);

/// A message for each right that the connected role lacks for `plan`, with the fix that gives it the least.
std::vector<std::string> missing_grants(const SetupPlan& plan, const Catalog& catalog, const ServerFacts& facts);

/// A message for each table that will not be wholly in the log even after `plan`.
std::vector<std::string> beyond_repair(const SetupPlan& plan, const Inspector& inspector);

/// Runs `step`, trying again while its table is busy. Its short waits for a lock keep the application's queries from
/// queueing behind it for long.
void run_patiently(Connection& connection, const SetupStep& step);

}  // namespace freshet::postgres
