#include "postgres/setup/server.h"

#include <fmt/core.h>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/split.hpp>

#include "base/text.h"
#include "postgres/replication/slot.h"

namespace freshet::postgres {

ServerFacts read_server_facts(Connection& connection) {
  // Amazon RDS grants replication through a role, not the attribute.
  const Result found = connection.query(fmt::format(R"(
    select quote_ident(current_user), quote_ident(current_database()), current_setting('wal_level'),
      current_setting('application_name'), current_setting('synchronous_standby_names'), rolsuper,
      rolsuper or rolreplication
        or exists (select from pg_roles r where r.rolname = 'rds_replication' and pg_has_role(r.oid, 'member')),
      has_database_privilege(current_database(), 'create'),
      (select bool_and(has_function_privilege(oid, 'execute')) from pg_proc where proname = 'pg_logical_emit_message'),
      {}, current_setting('max_replication_slots')::int - (select count(*) from pg_replication_slots),
      current_setting('max_wal_senders')::int
    from pg_roles where rolname = current_user)",
                                                    kSlotsAreBounded));
  return {.role = found.text(0, 0),
          .database = found.text(0, 1),
          .wal_level = found.text(0, 2),
          .application = found.text(0, 3),
          .synchronous_standbys = found.text(0, 4),
          .superuser = found.flag(0, 5),
          .replicates = found.flag(0, 6),
          .may_create = found.flag(0, 7),
          .may_emit = found.flag(0, 8),
          .retention_capped = found.flag(0, 9),
          .free_slots = found.number(0, 10),
          .senders = found.number(0, 11)};
}

std::vector<std::string> server_problems(const ServerFacts& facts, bool has_slot) {
  std::vector<std::string> obstacles;
  if (facts.wal_level != "logical") {
    obstacles.push_back(
        fmt::format("wal_level is {}, but Freshet needs logical. Run this, then restart PostgreSQL: ALTER SYSTEM SET "
                    "wal_level = logical;",
                    facts.wal_level));
  }
  if (facts.senders == 0) {
    obstacles.emplace_back(
        "max_wal_senders is 0. Run this, then restart PostgreSQL: ALTER SYSTEM SET max_wal_senders = 10;");
  }
  if (!has_slot && facts.free_slots <= 0) {
    obstacles.emplace_back(
        "no replication slot is free. Drop an unused one, or raise max_replication_slots and restart.");
  }
  if (!facts.replicates) {
    obstacles.push_back(
        fmt::format("the role {0} may not read the log. Run: ALTER ROLE {0} REPLICATION; "
                    "(on Amazon RDS: GRANT rds_replication TO {0};)",
                    facts.role));
  }
  if (std::string obstacle = standby_problem(facts.synchronous_standbys, facts.application); !obstacle.empty()) {
    obstacles.push_back(std::move(obstacle));
  }
  return obstacles;
}

std::string standby_problem(std::string_view synchronous_standbys, std::string_view application) {
  std::vector<std::string> names;
  boost::split(names, synchronous_standbys, boost::is_any_of(" \t\n,()\""));
  const auto is_follower = [application](const std::string& name) {
    return name == "*" || (!name.empty() && boost::iequals(name, application));
  };
  if (std::ranges::none_of(names, is_follower)) return {};
  return fmt::format(
      "synchronous_standby_names is {}, which would make Freshet a synchronous standby: commits and the follower would "
      "wait for each other. List the real standbys there by name.",
      quoted(synchronous_standbys));
}

}  // namespace freshet::postgres
