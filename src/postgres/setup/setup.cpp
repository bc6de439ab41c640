#include "postgres/setup/setup.h"

#include <fmt/core.h>

#include <thread>

#include "base/log.h"
#include "base/text.h"
#include "postgres/client/syntax.h"
#include "postgres/setup/ddl_trigger.h"
#include "postgres/setup/rule_preflight.h"
#include "postgres/setup/undo_note.h"
#include "rules/mapping/binding.h"

namespace freshet::postgres {

const std::string_view kWithoutTrigger =
    "Without it the follower reads the catalog each time it moves the watermark, which is slower; it misses a "
    "partition that comes and goes while it is not looking; and a migration that drops a published table's primary "
    "key makes updates on that table fail until the follower has mended it. To add it, have a superuser run the "
    "output of `freshet setup --print`.";

namespace {

void add_trigger_if_allowed(Connection& connection, const std::string& name, const Report& report) {
  const SetupStep step = create_ddl_trigger(name);
  try {
    run_patiently(connection, step);
    report("done: " + step.summary);
  } catch (const SqlError& error) {
    if (!error.denied()) throw;
    report(fmt::format("skipped: this role may not create the DDL trigger. {}", kWithoutTrigger));
  }
}

std::string trigger_script(const std::string& name) {
  return fmt::format(
      "\n-- create the DDL trigger, if this role may\nDO $setup$ BEGIN\n{}EXCEPTION WHEN insufficient_privilege THEN\n"
      "  RAISE WARNING 'the DDL trigger takes a superuser; Freshet works without it';\nEND $setup$;\n",
      create_ddl_trigger(name).sql());
}

/// The limit is for all of the server's slots and depends on its disk, so the script does not choose one.
std::string require_bound_script() {
  return fmt::format(
      "\n-- change nothing while the slot would have no limit\nDO $setup$ BEGIN\nIF NOT ({}) THEN\n"
      "  RAISE EXCEPTION USING MESSAGE = {};\nEND IF;\nEND $setup$;\n",
      kSlotsAreBounded, literal(unbounded_slot_problem()));
}

std::string plan_script(const SetupPlan& plan) {
  std::string script;
  for (const SetupStep& step : plan.steps) script += fmt::format("\n-- {}\n{}", one_line(step.summary), step.sql());
  return script;
}

bool has_step(const SetupPlan& plan, const SetupStep& step) {
  return std::ranges::find(plan.steps, step.summary, &SetupStep::summary) != plan.steps.end();
}

}  // namespace

void run_patiently(Connection& connection, const SetupStep& step) {
  constexpr int kAttempts = 30;
  for (int attempt = 1;; ++attempt) {
    try {
      connection.execute("set local lock_timeout = '300ms'; set local client_min_messages = warning;\n" + step.sql());
      return;
    } catch (const SqlError& error) {
      if (!error.timed_out())
        throw SqlError(fmt::format("could not {}: {}", step.summary, error.what()), error.state());
      if (attempt == kAttempts) {
        throw NotReady(fmt::format(
            "could not {}, because another transaction keeps it locked. Try again once that has ended.", step.summary));
      }
      if (attempt == 1) log::info("waiting for a lock, to {}", step.summary);
    }
    std::this_thread::sleep_for(Millis(700));
  }
}

std::vector<std::string> missing_grants(const SetupPlan& plan, const Catalog& catalog, const ServerFacts& facts) {
  // Membership of an owner would bring all else that the owner may do, and that may be a superuser.
  constexpr std::string_view kByAdministrator =
      "Have an administrator run the output of `freshet setup --print`, which takes no grant to this role.";
  std::vector<std::string> missing;
  std::set<std::string> needs;
  for (const SetupStep& step : plan.steps) {
    if (step.needs.empty() || !needs.insert(step.needs).second) continue;
    missing.push_back(fmt::format("the role {} lacks {}. {}", facts.role, step.needs, kByAdministrator));
  }
  if (!catalog.publication && !facts.may_create) {
    std::string& message =
        missing.emplace_back(fmt::format("the role {} may not create a publication. {}", facts.role, kByAdministrator));
    if (needs.empty()) {
      message += fmt::format(" Or run this, and revoke it after `freshet setup`: GRANT CREATE ON DATABASE {} TO {};",
                             facts.database, facts.role);
    }
  }
  return missing;
}

std::vector<std::string> beyond_repair(const SetupPlan& plan, const Inspector& inspector) {
  const Catalog& catalog = inspector.catalog();
  const bool theirs = catalog.publication && !UndoNote::decode(catalog.publication->comment);
  std::set<std::string> problems;
  if (theirs && !catalog.publication->complete) {
    problems.insert(
        fmt::format("the publication {} is not Freshet's, and leaves out some changes or publishes via the "
                    "root. Set another `name` under [source].",
                    quoted(inspector.name())));
  }
  for (const auto& [label, root] : catalog.roots) {
    // Only the cached functions that read it are left uncached, each with the reason.
    if (inspector.is_only_wanted(label)) continue;
    for (const CatalogRelation* member : catalog.family(root)) {
      const auto choice = plan.identities.find(member->id);
      if (choice != plan.identities.end() && choice->second.action == IdentityChoice::Action::unpublish) {
        problems.insert(
            fmt::format("{} cannot be published: {}. Give it a primary key.", member->name, choice->second.why));
      } else if (theirs && member->filtered) {
        problems.insert(
            fmt::format("the publication {} is not Freshet's, and filters {}. Set another `name` under [source].",
                        quoted(inspector.name()), member->name));
      } else if (const std::string reason = never_logged(*member); member->id != root && !reason.empty()) {
        problems.insert(fmt::format("{}. Make it an ordinary table, or detach it from {}.", reason, quoted(label)));
      }
    }
  }
  return {problems.begin(), problems.end()};
}

void set_up(Connection& connection, Inspector& inspector, Retention retention, const Report& report) {
  const std::string& name = inspector.name();
  require_fit(connection, inspector);
  require_unblocked(inspector.rules(), *inspector.schema());
  const ServerFacts facts = read_server_facts(connection);
  const std::optional<Slot> slot = read_slot(connection, name);
  const SetupPlan plan = inspector.plan(true);
  std::vector<std::string> obstacles = server_problems(facts, slot.has_value());
  for (const auto& more : {missing_grants(plan, inspector.catalog(), facts), beyond_repair(plan, inspector)}) {
    obstacles.insert(obstacles.end(), more.begin(), more.end());
  }
  if ((!slot || slot->lost) && !may_make_slot(facts, retention)) obstacles.push_back(unbounded_slot_problem());
  if (!obstacles.empty()) throw NotReady(join(obstacles, "\n"));

  for (const SetupStep& step : plan.steps) {
    try {
      run_patiently(connection, step);
    } catch (const SqlError&) {
      // A running follower publishes tables too, and may have got there first.
      if (!inspector.refresh() || has_step(inspector.plan(true), step)) throw;
      return set_up(connection, inspector, retention, report);
    }
    report("done: " + step.summary);
  }
  if (!has_current_ddl_trigger(inspector.catalog(), name)) add_trigger_if_allowed(connection, name, report);
  if (slot && !slot->lost) return;
  if (slot) drop_slot(connection, name);
  create_slot(connection, name);
  report(
      fmt::format("done: create the replication slot {}. PostgreSQL now keeps its log for Freshet, so run `freshet "
                  "run`, or `freshet teardown`.",
                  quoted(name)));
}

std::string setup_script(Connection& connection, Inspector& inspector, Retention retention) {
  const std::string& name = inspector.name();
  require_fit(connection, inspector);
  require_unblocked(inspector.rules(), *inspector.schema());
  const SetupPlan plan = inspector.plan(true);
  if (const auto problems = beyond_repair(plan, inspector); !problems.empty()) throw NotReady(join(problems, "\n"));

  const ServerFacts facts = read_server_facts(connection);
  const bool has_slot = read_slot(connection, name).has_value();
  const bool needs_bound = !has_slot && !may_make_slot(facts, retention);
  std::string changes = (needs_bound ? require_bound_script() : "") + plan_script(plan);
  if (!inspector.catalog().publication) {
    changes += fmt::format("\n-- let the follower publish new partitions\nALTER PUBLICATION {} OWNER TO {};\n",
                           identifier(name), facts.role);
  }
  if (!has_current_ddl_trigger(inspector.catalog(), name)) changes += trigger_script(name);
  std::string script = fmt::format("-- Makes {} ready for Freshet.\n", connection.address());
  if (needs_bound) script += fmt::format("-- First: {}\n", unbounded_slot_problem());
  // One transaction, so that a failure cannot leave a table published without the identity that its updates need.
  if (!changes.empty()) script += fmt::format("BEGIN;\nSET LOCAL lock_timeout = '2s';\n{}\nCOMMIT;\n", changes);
  if (!has_slot) {
    script += fmt::format(
        "\n-- create the replication slot, if the above worked\n{}\nFROM pg_publication WHERE pubname = {}{};\n",
        create_slot_sql(name), literal(name), needs_bound ? fmt::format(" AND {}", kSlotsAreBounded) : "");
  } else if (changes.empty()) {
    script += "-- There is nothing to do.\n";
  }
  return script;
}

}  // namespace freshet::postgres
