#include "bench/rig.h"

#include <fmt/core.h>

#include <thread>

#include "base/text.h"
#include "postgres/positions.h"
#include "redis/store.h"
#include "sandbox/files.h"
#include "sandbox/poll_until.h"

namespace freshet::bench {
namespace {

constexpr std::int64_t kBystander = 0;

constexpr std::string_view kRigConfig = R"([source]
url = "{}"

[redis]
url = "{}"

[[cache]]
key = "item:{{id}}"
on = ["item"]
)";

/// Returns what the command printed.
std::string run_freshet(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), FRESHET_BINARY);
  const sandbox::Finished finished = sandbox::run_program({.arguments = arguments}, kPatience);
  if (finished.status != 0) throw Error(fmt::format("`{}` failed:\n{}", join(arguments, " "), finished.err));
  return finished.out;
}

}  // namespace

Rig::Rig(const RigOptions& options)
    : database_({.url = database_server_.url()}), cache_(redis::Endpoint::parse(cache_server_.url())) {
  create_table(options);
  set_up(options.ddl_trigger);
  start_follower();
  settle();
  stop_follower();
  // The first start purges, as it should. What is checked is all that comes after it.
  std::filesystem::remove(log_file());
  cache_.call({"CONFIG", "RESETSTAT"});
  fill_cache(options);
}

std::string Rig::key(std::int64_t id) {
  return fmt::format("item:{}", id);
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
}

void Rig::set_up(bool ddl_trigger) {
  if (!ddl_trigger) {
    database_.execute(
        "create role shop login replication; grant create on database postgres to shop;"
        " alter table item owner to shop");
  }
  const std::string source = database_server_.url("postgres", ddl_trigger ? "postgres" : "shop");
  sandbox::write_file(config_file(), fmt::format(kRigConfig, source, cache_server_.url()));
  run_freshet({"setup", "-c", config_file()});
  if (database_.query("select exists (select from pg_event_trigger)").flag(0, 0) != ddl_trigger) {
    throw Error(ddl_trigger ? "setup made no DDL trigger" : "setup made a DDL trigger without being a superuser");
  }
}

void Rig::fill_cache(const RigOptions& options) {
  constexpr std::size_t kSetsInOneTrip = 10'000;
  redis::Pipeline pipeline;
  for (std::int64_t id = options.rows; id > kBystander; id -= options.cached_every) {
    pipeline.add({"SET", key(id), "a cached value"});
    if (pipeline.commands() < kSetsInOneTrip) continue;
    cache_.run(pipeline);
    pipeline.clear();
  }
  cache_.run(pipeline.add({"SET", key(kBystander), "a cached value"}));
}

void Rig::start_follower() {
  follower_.emplace(
      sandbox::ProcessOptions{.arguments = {FRESHET_BINARY, "run", "-c", config_file()}, .stderr_file = log_file()});
}

void Rig::stop_follower() {
  follower_.value().signal(SIGTERM);
  if (follower_->wait(kPatience) != 0) fail("the follower did not stop cleanly");
  follower_.reset();
}

void Rig::update(std::int64_t id) {
  database_.query("update item set version = version + 1 where id = $1", {std::to_string(id)});
}

protocol::Position Rig::end_of_log() {
  postgres::Positions positions(database_);
  protocol::Position end = positions.barrier().position;
  positions.nudge();
  return end;
}

protocol::Watermark Rig::watermark() {
  const std::string text = cache_.call({"GET", redis::watermark_key(kSourceName)}).text;
  return text.empty() ? protocol::Watermark() : protocol::Watermark::decode(text);
}

void Rig::await(protocol::Offset protocol::Watermark::* field, const protocol::Position& position) {
  const auto is_covered = [&] {
    if (follower_.value().wait(Duration::zero())) fail("the follower has exited");
    const protocol::Watermark mark = watermark();
    return protocol::covers({mark.era, mark.*field}, position);
  };
  if (!sandbox::poll_until(is_covered, kPatience)) fail("the follower did not catch up");
}

void Rig::await_watermark(const protocol::Position& position) {
  await(&protocol::Watermark::swept, position);
}

void Rig::settle() {
  // One byte further, which a watermark that an earlier follower left cannot cover.
  protocol::Position beyond = end_of_log();
  ++beyond.offset;
  await(&protocol::Watermark::resume, beyond);
}

void Rig::require_keys_gone() {
  redis::Pipeline pipeline;
  pipeline.add({"DBSIZE"});
  pipeline.add({"EXISTS", redis::watermark_key(kSourceName), redis::manifest_key(kSourceName)});
  pipeline.add({"EXISTS", key(kBystander)});
  const std::vector<redis::Reply> counts = cache_.run(pipeline);
  if (counts[2].integer != 1) fail("the key of a row that never changed is gone");
  const auto left = static_cast<std::uint64_t>(counts[0].integer - counts[1].integer - 1);
  if (left != 0) fail(fmt::format("Redis still has {} that should be gone", counted(left, "key")));
}

void Rig::require_exact_deletes() {
  settle();
  require_keys_gone();
  const std::string log = sandbox::read_file(log_file());
  for (const std::string_view sign : {"purging", "sweeping", "swept", "starting again"}) {
    if (log.find(sign) != std::string::npos) fail(fmt::format("the follower logged {}", quoted(sign)));
  }
  // Not every sweep is logged, but each one scans.
  if (!redis::info_field(cache_.call({"INFO", "commandstats"}).text, "cmdstat_scan").empty()) {
    fail("the follower scanned Redis");
  }
}

void Rig::fail(std::string_view problem) const {
  throw Error(fmt::format("{}. The follower's log:\n{}", problem, sandbox::read_file(log_file())));
}

std::string describe_machine() {
  const sandbox::PostgresServer database_server;
  const sandbox::RedisServer cache_server;
  postgres::Connection database({.url = database_server.url()});
  redis::Connection cache(redis::Endpoint::parse(cache_server.url()));
  const postgres::Result settings =
      database.query("select split_part(current_setting('server_version'), ' ', 1), current_setting('fsync')");
  return fmt::format("{}, PostgreSQL {} (fsync {}), Redis {}, all on {}", trim(run_freshet({"--version"})),
                     settings.text(0, 0), settings.text(0, 1),
                     redis::info_field(cache.call({"INFO", "server"}).text, "redis_version"),
                     counted(std::thread::hardware_concurrency(), "core"));
}

}  // namespace freshet::bench
