#include "bench/rig.h"

#include <fmt/core.h>

#include <thread>

#include "base/text.h"
#include "os/poll_until.h"
#include "postgres/replication/positions.h"

namespace freshet::bench {

Rig::Rig(const RigOptions& options) : database_({.url = database_server_.url()}) {
  create_table(options);
  if (!options.more_tables.empty()) execute(options.more_tables);
  if (!options.ddl_trigger) {
    database_.execute(
        "create role shop login replication; grant create on database postgres to shop;"
        " alter table item owner to shop");
  }
  prepare(database_server_.url("postgres", options.ddl_trigger ? "postgres" : "shop"), options);
  if (database_.query("select exists (select from pg_event_trigger)").flag(0, 0) != options.ddl_trigger) {
    throw Error(options.ddl_trigger ? "setup made no DDL trigger"
                                    : "setup made a DDL trigger without being a superuser");
  }
}

void Rig::create_table(const RigOptions& options) {
  database_.execute("set statement_timeout = 0; set lock_timeout = 0");
  // A vacuum would run during one reader's turn and not the other's.
  database_.execute(fmt::format("create table item (id bigint, name text not null, version int not null default 0)"
                                " with (autovacuum_enabled = false);"
                                " insert into item select id, md5(id::text) from generate_series({}, {}) id;"
                                " alter table item add primary key (id); analyze item",
                                kBystander, options.rows),
                    kPatience);
  for (int rule = 0; rule < options.other_rules; ++rule)
    database_.execute(fmt::format("create table other{} (id bigint primary key, name text)", rule));
}

std::vector<std::string> Rig::mark_for_peer() {
  const auto dropped = [this] {
    return database_
               .execute(
                   "select pg_drop_replication_slot(slot_name) from pg_replication_slots where slot_name = 'npm' and "
                   "not active;"
                   " select from pg_replication_slots where slot_name = 'npm'")
               .rows() == 0;
  };
  if (!os::poll_until(dropped, kPatience)) throw Error("an earlier npm reader keeps its slot");
  execute("select pg_create_logical_replication_slot('npm', 'pgoutput')");
  return {database_server_.url(), "npm", std::string(kSourceName)};
}

void Rig::update(std::int64_t id) {
  database_.query("update item set version = version + 1 where id = $1", {std::to_string(id)});
}

model::Position Rig::end_of_log() {
  postgres::Positions positions(database_);
  model::Position end = positions.barrier().position;
  positions.nudge();
  return end;
}

std::string describe_machine() {
  const sandbox::PostgresServer database_server;
  const sandbox::RedisServer cache_server;
  postgres::Connection database({.url = database_server.url()});
  const postgres::Result settings =
      database.query("select split_part(current_setting('server_version'), ' ', 1), current_setting('fsync')");
  return fmt::format("{}, PostgreSQL {} (fsync {}), Redis {}, all on {}", trim(run_freshet({"--version"})),
                     settings.text(0, 0), settings.text(0, 1), cache_server.info("redis_version"),
                     counted(std::thread::hardware_concurrency(), "core"));
}

}  // namespace freshet::bench
