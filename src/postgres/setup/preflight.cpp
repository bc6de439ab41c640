#include "postgres/setup/preflight.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "postgres/client/syntax.h"
#include "postgres/setup/ddl_trigger.h"
#include "postgres/setup/rule_preflight.h"
#include "postgres/setup/setup.h"
#include "postgres/setup/undo_note.h"
#include "rules/mapping/binding.h"

namespace freshet::postgres {
namespace {

void extend(std::vector<std::string>& list, const std::vector<std::string>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

void check_setup(const Inspector& inspector, const SetupPlan& plan, bool has_slot, Diagnosis& diagnosis) {
  if (!inspector.catalog().publication) {
    diagnosis.problems.emplace_back(
        "the database is not set up. Run `freshet setup`; with --print it shows the SQL first.");
    return;
  }
  for (const SetupStep& step : plan.steps) {
    diagnosis.problems.push_back(fmt::format("still to do: {}. Run `freshet setup`, or: BEGIN; {}; COMMIT;",
                                             step.summary, join(step.statements, "; ")));
  }
  if (!has_slot) diagnosis.problems.emplace_back("the replication slot is missing. Run `freshet setup`.");
}

void check_identities(const Inspector& inspector, const SetupPlan& plan, Diagnosis& diagnosis) {
  for (const auto& [id, choice] : plan.identities) {
    const CatalogRelation& relation = inspector.catalog().relations.at(id);
    if (relation.identity == 'i' && choice.action == IdentityChoice::Action::keep) {
      diagnosis.warnings.push_back(
          fmt::format("updates on {} fail while the index that is its replica identity is being dropped concurrently. "
                      "Choose another identity before you drop it.",
                      relation.name));
    }
    for (const std::string& column : choice.lacking) {
      const std::string cause = choice.why.empty() ? "PostgreSQL does not log that generated column" : choice.why;
      diagnosis.warnings.push_back(fmt::format(
          "the log lacks values of {} in {}: {}. Changes there sweep the rules that need it, which is slower and drops "
          "more keys. Use logged columns, with a `via` to compute the rest.",
          quoted(column), relation.name, cause));
    }
  }
}

void check_optional_grants(const Inspector& inspector, const ServerFacts& facts, Diagnosis& diagnosis) {
  const Catalog& catalog = inspector.catalog();
  if (catalog.trigger.empty() && (catalog.publication || !facts.superuser)) {
    diagnosis.warnings.push_back(fmt::format("there is no DDL trigger, which takes a superuser. {}", kWithoutTrigger));
  } else if (!catalog.trigger.empty() && !has_current_ddl_trigger(catalog, inspector.name())) {
    diagnosis.warnings.emplace_back(
        "the DDL trigger is not this release's. Have a superuser run the output of `freshet setup --print`.");
  }
  if (!facts.may_emit) {
    diagnosis.warnings.push_back(fmt::format(
        "the role {0} may not write log messages, so `sync` and the watermark can wait for wal_writer_delay. Grant it "
        "EXECUTE on pg_logical_emit_message.",
        facts.role));
  }
}

void check_ownership(const Inspector& inspector, const ServerFacts& facts, Diagnosis& diagnosis) {
  const Catalog& catalog = inspector.catalog();
  const bool owns_tables =
      std::ranges::all_of(catalog.roots, [&](const auto& root) { return catalog.relations.at(root.second).owned; });
  if (!catalog.publication || (owns_tables && catalog.publication->owned)) return;
  // Owning Freshet's own publication gives the role nothing else. Owning a table, or another's publication, does.
  const bool harmless = owns_tables && UndoNote::decode(catalog.publication->comment);
  diagnosis.warnings.push_back(fmt::format(
      "the role {} cannot publish a table that is made again, nor every new partition; their rules would be swept over "
      "and over until that is done. {}",
      facts.role,
      harmless ? fmt::format("Run: ALTER PUBLICATION {} OWNER TO {};", identifier(inspector.name()), facts.role)
               : "After such a migration, have an administrator run the output of `freshet setup --print`."));
}

void try_replication(ConnectOptions connect, Diagnosis& diagnosis) {
  connect.replication = true;
  try {
    const Connection replication(connect);
  } catch (const ConnectionError& error) {
    diagnosis.problems.push_back(
        fmt::format("{} Connect directly, not through a pooler, and see max_wal_senders.", error.what()));
  }
}

}  // namespace

Diagnosis diagnose(const ConnectOptions& connect, Connection& connection, Inspector& inspector, Retention retention) {
  Diagnosis diagnosis{.problems = find_misfits(connection, inspector)};
  const bool fits = diagnosis.problems.empty();
  if (fits) require_unblocked(inspector.rules(), *inspector.schema());
  const ServerFacts facts = read_server_facts(connection);
  const bool has_slot = read_slot(connection, inspector.name()).has_value();
  const std::vector<std::string> obstacles = server_problems(facts, has_slot);
  extend(diagnosis.problems, obstacles);
  if (obstacles.empty()) try_replication(connect, diagnosis);
  if (fits) {
    const SetupPlan plan = inspector.plan(false);
    extend(diagnosis.problems, missing_grants(plan, inspector.catalog(), facts));
    extend(diagnosis.problems, beyond_repair(plan, inspector));
    if (obstacles.empty()) check_setup(inspector, plan, has_slot, diagnosis);
    check_identities(inspector, plan, diagnosis);
    extend(diagnosis.warnings, find_unwatched_reads(connection, inspector));
    const Diagnosis derived = derivation_diagnosis(inspector.rules(), *inspector.schema());
    extend(diagnosis.problems, derived.problems);
    extend(diagnosis.warnings, derived.warnings);
  }
  check_optional_grants(inspector, facts, diagnosis);
  check_ownership(inspector, facts, diagnosis);
  // Only a new installation is refused.
  if (!may_make_slot(facts, retention))
    (has_slot ? diagnosis.warnings : diagnosis.problems).push_back(unbounded_slot_problem());
  return diagnosis;
}

std::string retention_problem(const Slot& slot, const std::string& name, std::uint64_t alarm) {
  if (slot.lost) {
    return fmt::format("the replication slot {} is lost. `freshet run` makes it again and purges.", quoted(name));
  }
  if (slot.retained <= alarm) return {};
  return fmt::format(
      "the replication slot {} retains {} of log, over the retention_alarm of {}. Get a follower to catch up, end "
      "any long transaction, or run `freshet teardown`, before the disk fills.",
      quoted(name), format_bytes(slot.retained), format_bytes(alarm));
}

}  // namespace freshet::postgres
