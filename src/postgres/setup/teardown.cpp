#include <fmt/core.h>

#include <thread>

#include "base/text.h"
#include "postgres/client/syntax.h"
#include "postgres/replication/catch_up.h"
#include "postgres/replication/slot.h"
#include "postgres/setup/ddl_trigger.h"
#include "postgres/setup/setup.h"
#include "postgres/setup/undo_note.h"

namespace freshet::postgres {
namespace {

void remove_slot(Connection& connection, const std::string& name, const Report& report) {
  // A follower that has just stopped holds the slot until the server notices.
  const Instant deadline = now() + std::chrono::seconds(2);
  while (const std::optional<Slot> slot = read_slot(connection, name)) {
    if (slot->reader == 0) {
      end_catch_ups(connection, name);
      drop_slot(connection, name);
      report(fmt::format("done: drop the replication slot {}", quoted(name)));
    } else if (now() > deadline) {
      throw NotReady(fmt::format("a follower is using the slot {}. Stop every `freshet run` first.", quoted(name)));
    } else {
      std::this_thread::sleep_for(Millis(50));
    }
  }
}

Catalog catalog_of(Connection& connection, const std::set<std::string>& tables, const std::string& name) {
  return parse_catalog(fetch_catalog(connection, tables, name, {}), connection.server_version());
}

void restore_identities(Connection& connection, const UndoNote& note, const std::string& name, const Report& report) {
  std::set<std::string> tables;
  for (const auto& [table, identity] : note.identities) tables.insert(table);
  for (const auto& [id, relation] : catalog_of(connection, tables, name).relations) {
    const auto was = note.identities.find(relation.name);
    if (was == note.identities.end() || relation.identity != 'f') continue;
    if (!relation.others.empty()) {
      report(fmt::format("kept: REPLICA IDENTITY FULL on {}, which another publication may need", relation.name));
      continue;
    }
    const std::string clause = "REPLICA IDENTITY " + was->second.clause();
    const SetupStep step{fmt::format("put {} back to {}", relation.name, clause),
                         {fmt::format("ALTER TABLE ONLY {} {}", relation.name, clause)}};
    try {
      run_patiently(connection, step);
      report("done: " + step.summary);
    } catch (const SqlError& error) {
      report(fmt::format("skipped: {}", error.what()));
    }
  }
}

void remove_publication(Connection& connection, const std::string& name, const Report& report) {
  const std::optional<CatalogPublication> publication = catalog_of(connection, {}, name).publication;
  if (!publication) return;
  const std::optional<UndoNote> note = UndoNote::decode(publication->comment);
  if (!note) {
    report(fmt::format("kept: the publication {}, which Freshet did not create", quoted(name)));
    return;
  }
  // Once it publishes nothing, any identity is safe. Its comment stays to the end, so a teardown can be repeated.
  const std::string summary = fmt::format("drop the publication {}", quoted(name));
  run_patiently(connection, {summary, {fmt::format("ALTER PUBLICATION {} SET (publish = '')", identifier(name))}});
  restore_identities(connection, *note, name, report);
  run_patiently(connection, {summary, {"DROP PUBLICATION " + identifier(name)}});
  report("done: " + summary);
}

}  // namespace

void tear_down(Connection& connection, const std::string& name, const Report& report) {
  remove_slot(connection, name, report);
  std::string left;
  if (has_ddl_trigger_parts(connection, name)) {
    const SetupStep step = drop_ddl_trigger(name);
    try {
      run_patiently(connection, step);
      report("done: " + step.summary);
    } catch (const SqlError& error) {
      left = fmt::format("{}. Have a superuser run: {};", error.what(), join(step.statements, "; "));
    }
  }
  remove_publication(connection, name, report);
  // A follower that was between two attempts may have made it again while the publication was still there.
  remove_slot(connection, name, report);
  if (!left.empty()) throw NotReady(left);
}

}  // namespace freshet::postgres
