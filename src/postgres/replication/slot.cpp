#include "postgres/replication/slot.h"

#include <fmt/core.h>

#include <thread>

#include "base/log.h"
#include "base/text.h"
#include "postgres/client/syntax.h"

namespace freshet::postgres {

using namespace std::chrono_literals;

const std::string_view kUnboundedSlot =
    "max_slot_wal_keep_size is unlimited, so a replication slot fills PostgreSQL's disk while no follower runs. Past a "
    "limit, Freshet purges and goes on. Choose one that the disk has room for, and run: ALTER SYSTEM SET "
    "max_slot_wal_keep_size = '10GB'; SELECT pg_reload_conf();";

std::string unbounded_slot_problem() {
  return fmt::format("{} (If you cannot, set allow_unbounded_slot = true under [source].)", kUnboundedSlot);
}

std::optional<Slot> read_slot(Connection& connection, const std::string& name) {
  const Result found = connection.query(
      fmt::format(
          "select s.database = current_database() and s.plugin = 'pgoutput' and not s.temporary, s.active_pid,"
          "  host(a.client_addr), s.wal_status = 'lost' or s.restart_lsn is null, coalesce(s.confirmed_flush_lsn, "
          "'0/0'),"
          "  greatest(pg_current_wal_lsn() - s.restart_lsn, 0)::bigint, {}"
          " from pg_replication_slots s left join pg_stat_activity a on a.pid = s.active_pid where s.slot_name = $1",
          kSlotsAreBounded),
      {name});
  if (found.rows() == 0) return std::nullopt;
  if (!found.flag(0, 0)) {
    throw ConfigError(fmt::format(
        "the replication slot {} belongs to another database or program. Set another `name` under [source].",
        quoted(name)));
  }
  return Slot{.reader = found.number(0, 1),
              .reader_address = found.text(0, 2),
              .lost = found.flag(0, 3),
              .confirmed = parse_lsn(found.text(0, 4)),
              .retained = static_cast<std::uint64_t>(found.number(0, 5)),
              .bounded = found.flag(0, 6)};
}

std::string create_slot_sql(const std::string& name) {
  return fmt::format("SELECT pg_create_logical_replication_slot({}, 'pgoutput')", literal(name));
}

void create_slot(Connection& connection, const std::string& name) {
  const Result oldest = connection.query(
      "select pid from pg_stat_activity where backend_xid is not null and xact_start < now() - interval '1s'"
      " order by xact_start limit 1");
  if (oldest.rows() > 0) log::info("the slot waits for the open transaction of server process {}", oldest.text(0, 0));
  try {
    // Otherwise an interrupted `setup` could leave a slot behind, long after, that nobody knows of.
    connection.execute("set client_connection_check_interval = '1s'");
  } catch (const SqlError& error) {
    log::debug("the server cannot watch the connection: {}", error.what());
  }
  connection.execute("set local statement_timeout = 0; set local lock_timeout = 0; " + create_slot_sql(name), 24h);

  // The slot skips commits that were logged while it was being made, and one of them may still be invisible.
  const std::string newest = connection.query("select pg_current_xact_id()").text(0, 0);
  while (!connection.query("select pg_snapshot_xmin(pg_current_snapshot()) > $1::xid8", {newest}).flag(0, 0)) {
    std::this_thread::sleep_for(20ms);
  }
}

void drop_slot(Connection& connection, const std::string& name) {
  connection.query("select pg_drop_replication_slot($1)", {name});
}

}  // namespace freshet::postgres
