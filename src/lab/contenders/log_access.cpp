#include "lab/contenders/log_access.h"

#include <fmt/core.h>

#include "base/text.h"
#include "daemon/following.h"
#include "drivers/drivers.h"
#include "lab/contenders/contenders.h"
#include "mysql/replication/heartbeat_writer.h"
#include "os/poll_until.h"
#include "postgres/replication/slot.h"
#include "postgres/setup/server.h"

namespace freshet::lab {
namespace {

std::string log_access_task(Site& site) {
  if (site.table().dialect() == db::Dialect::mysql) return "drop the table " + mysql::marker_table(site.name());
  return "drop the replication slot and the publication " + site.name();
}

void create_publication(Site& site) {
  try {
    site.table().run(fmt::format("create publication {0} for table {0}", site.name()));
  } catch (const postgres::SqlError& error) {
    if (!error.denied()) throw;
    throw Error("the role may not create a publication. Grant it CREATE on the database while the lab runs.");
  }
}

/// Making a slot would wait for them without end.
void outlast_writers(Site& site) {
  constexpr Duration kPatience = std::chrono::seconds(5);
  const std::string newest = site.table().run("select pg_current_xact_id()").at(0).at(0).value_or("");
  const auto have_ended = [&] {
    site.throw_if_stopped();
    return site.table()
               .run(fmt::format("select 1 where pg_snapshot_xmin(pg_current_snapshot()) > '{}'", newest))
               .size() == 1;
  };
  if (os::poll_until(have_ended, kPatience)) return;
  throw Error(
      "no slot can be made while a transaction that has written stays open. End it: see backend_xid in "
      "pg_stat_activity.");
}

/// Over a connection that the lab has already, since the server may take no more.
void drop_slot_and_publication(Site& site) {
  const std::string slot = fmt::format("from pg_replication_slots where slot_name = '{}'", site.name());
  // The server takes a moment to notice that the reader, or an interrupted maker of the slot, has gone.
  os::poll_until([&] { return site.table().run("select 1 " + slot + " and active").empty(); }, kLabPatience);
  site.table().run("select pg_drop_replication_slot(slot_name) " + slot);
  site.table().run("drop publication if exists " + site.name());
}

}  // namespace

LogAccess::LogAccess(Site& site, const config::Config& config)
    : site_(site), config_(config), close_(site.undo(log_access_task(site), [this] { close(); })) {
  prepare_or_skip(site, [this] { open(); });
}

bool LogAccess::bypasses_setup() const {
  return site_.options().throwaway == nullptr && site_.table().dialect() == db::Dialect::postgres;
}

void LogAccess::open() {
  redis::Connection cache(config_.redis, kLabPatience);
  const std::vector<std::string> obstacles = daemon::redis_problems(config_, cache);
  if (!obstacles.empty()) throw Error(join(obstacles, " "));
  const std::stop_token& stop = site_.options().stop;
  const std::unique_ptr<db::Source> source = drivers::open_source(config_, {.stop = stop});
  if (bypasses_setup()) {
    create_publication(site_);
    source->require_ready(false);
    postgres::Connection connection({.url = config_.source_url, .stop = stop});
    // A lab that is killed leaves its slot behind.
    if (!postgres::read_server_facts(connection).retention_capped) throw Error(std::string(postgres::kUnboundedSlot));
    outlast_writers(site_);
    postgres::create_slot(connection, config_.name);
  } else {
    // An account that MySQL refuses outright may not even look for what there is to tear down.
    source->set_up([this](const std::string& /*done*/) { may_have_reader_ = true; });
    may_have_reader_ = true;
  }
}

void LogAccess::close() {
  if (bypasses_setup()) {
    drop_slot_and_publication(site_);
  } else if (may_have_reader_) {
    const std::unique_ptr<db::Source> source = drivers::open_source(config_);
    os::poll_until([&] { return !source->log_state(0).value_or(db::LogState()).leader; }, kLabPatience);
    source->tear_down([](const std::string& /*done*/) {});
  }
}

}  // namespace freshet::lab
