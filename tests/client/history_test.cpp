#include <freshet/strategies.h>

#include "support/deployment.h"
#include "support/labels.h"
#include "support/sanitized.h"
#include "support/workloads/traffic.h"

namespace freshet::support {
namespace {

using namespace std::chrono_literals;
using Level = model::Level::Kind;

LABEL_FILE({tsan});

constexpr int kReadsInAShortPhase = kSanitized ? 300 : 2000;

Ledger open_ledger(Deployment& servers) {
  servers.sql(Ledger::table_statements());
  return {servers, [&servers] {
            return [connection = std::shared_ptr(servers.connect())](int row) {
              const char* sql = "update account set version = version + 1 where id = $1 returning version";
              return connection->query_often(sql, {std::to_string(row)}).number(0, 0);
            };
          }};
}

TEST(History, NoReadBreaksItsLevel) {
  Deployment servers({.postgres = {.settings = {"synchronous_commit=off"}}});
  Ledger ledger = open_ledger(servers);
  servers.follow(rule("account:{id}", "'account'"));
  const auto standby = servers.postgres.make_standby();
  postgres::Connection replica({.url = standby->url(), .standby = true});
  Traffic traffic(ledger, standby->url("shop"), "select version, pg_is_in_recovery() from account where id = :id");
  play_history(ledger, traffic, kReadsInAShortPhase, [&](bool pause) {
    replica.query(pause ? "select pg_wal_replay_pause()" : "select pg_wal_replay_resume()");
  });
}

TEST(History, CatchesPlainDeleteAfter) {
  Deployment servers;
  Ledger ledger = open_ledger(servers);
  const strategies::ClassicCache cache({.redis_url = ledger.servers.redis_url, .redis_timeout = 60s});
  const Loader loader = patient_database(ledger.servers.source_url).loader("select version from account where id = 0");

  SlowRead slow(cache, Ledger::key(0), loader);
  cache.write(Ledger::key(0), [&] {
    ledger.update(ledger.connect(), 0);
    return std::nullopt;
  });
  slow.finish();
  const Instant written = now();
  for (const History::Read& read : {History::Read{.level = Level::latest},
                                    {.level = Level::after, .token_asked = written},
                                    {.level = Level::within, .bound = now() - written},
                                    {.level = Level::within, .bound = 1h}}) {
    ledger.record(read, [&] { return cache.get(Ledger::key(0), loader); });
  }
  EXPECT_THAT(ledger.history.violations(),
              testing::ElementsAre("latest: row 0 was read as 0, not 1", "after: row 0 was read as 0, not 1",
                                   "within: row 0 was read as 0, not 1"));
}

LABEL_TEST({quick});
TEST(History, CatchesALatestReadThatGoesBackOnAnother) {
  History history;
  const Instant start = now();
  history.add({.level = Level::eventual, .began = start, .ended = start + 2s, .version = 5});
  history.add({.level = Level::latest, .began = start + 1s, .ended = start + 4s, .version = 4});
  history.add({.level = Level::latest, .began = start + 3s, .ended = start + 4s, .version = 3});
  EXPECT_THAT(history.violations(), testing::ElementsAre("latest: row 0 was read as 3, not 5"));
}

}  // namespace
}  // namespace freshet::support
