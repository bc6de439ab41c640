// The library with PostgreSQL, Redis and a follower.

#include <csignal>

#include "support/held_commit.h"
#include "support/labels.h"
#include "support/library.h"
#include "support/refusal.h"
#include "support/shop.h"

namespace freshet::support {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

LABEL_FILE({tsan});

class Reading : public testing::Test {
 protected:
  Reading() { shop.follow(kShopRules); }

  Options options_for(const sql::Database& source) const {
    Options options = patient_options(shop.redis_url);
    options.position = source.position_source();
    return options;
  }

  Value read(const Freshness& freshness, const Loader& loader) { return cache.get("item:1", loader, {freshness}); }
  bool comes_to_hit(const Freshness& freshness) {
    return eventually([&] {
      const std::uint64_t hits = cache.counters().hits;
      read(freshness, quantity);
      return cache.counters().hits > hits;
    });
  }

  Shop shop{{.postgres = {.settings = HeldCommit::kHoldingSettings}}};
  sql::Database database = patient_database(shop.source_url);
  Cache cache{options_for(database)};
  Loader quantity = database.loader("select qty from item where id = :id", {{"id", "1"}});
};

LABEL_SUITE({quick});
TEST_F(Reading, EveryLevelHitsWhileTheFollowerKeepsUp) {
  for (const Freshness& freshness :
       {Freshness::eventual(), Freshness::within(500ms), Freshness::after(database.position()), Freshness::latest()}) {
    EXPECT_TRUE(comes_to_hit(freshness));
  }
}

TEST_F(Reading, LatestDoesNotWaitForWhatAnOpenTransactionHasLogged) {
  const std::function<Position()> source = database.position_source();
  const auto open = shop.connect();
  open->execute("set synchronous_commit = off; begin");
  // Some other transaction may end at any time.
  EXPECT_TRUE(eventually([&] {
    // A commit, and a log that is not flushed, make the first position a new one that needs a nudge.
    shop.sql("select pg_current_xact_id()");
    open->execute("update item set qty = qty + 1 where id = 1");
    const Position before = source();
    open->execute("update item set qty = qty + 1 where id = 1");
    return source() == before;
  }));
  const Position before = source();
  open->execute("commit");
  EXPECT_FALSE(before.covers(source()));
  EXPECT_EQ(read(Freshness::latest(), quantity), shop.value("select qty from item where id = 1"));
}

TEST_F(Reading, NoLevelIsBrokenWhileTheFollowerIsStopped) {
  const Position earlier = database.position();
  ASSERT_TRUE(comes_to_hit(Freshness::after(earlier)) && comes_to_hit(Freshness::within(1h)));
  shop.follower().process().signal(SIGSTOP);
  shop.sql("set synchronous_commit = off; update item set qty = 11 where id = 1");
  const Instant committed = now();

  EXPECT_EQ(read(Freshness::latest(), quantity), "11");
  EXPECT_EQ(read(Freshness::after(database.position()), quantity), "11");
  EXPECT_EQ(read(Freshness::within(std::chrono::floor<Micros>(now() - committed)), quantity), "11");
  for (const Freshness& lenient : {Freshness::eventual(), Freshness::within(1h), Freshness::after(earlier)}) {
    EXPECT_EQ(read(lenient, must_not_load), "10");
  }

  shop.follower().process().signal(SIGCONT);
  EXPECT_TRUE(comes_to_hit(Freshness::latest()));
  EXPECT_EQ(read(Freshness::eventual(), must_not_load), "11");
}

TEST_F(Reading, TheFollowerRefusesASlowFill) {
  for (const char* change : {"update item set qty = 11 where id = 1", "truncate item"}) {
    cache.invalidate({"item:1"});
    SlowRead slow(cache, "item:1", quantity);
    shop.sql(change);
    shop.sync();
    slow.finish();
    EXPECT_EQ(read(Freshness::eventual(), quantity), quantity({})) << change;
  }
  EXPECT_EQ(cache.counters().refused_fills, 2);
}

TEST_F(Reading, AnInsertEndsACachedAbsence) {
  const Loader third = database.loader("select qty from item where id = 3");
  EXPECT_EQ(cache.get("item:3", third), std::nullopt);
  shop.sql("insert into item values (3, 'c', 30)");
  shop.sync();
  EXPECT_EQ(cache.get("item:3", third), "30");
}

TEST_F(Reading, AKeyThatNoRuleMatchesIsLoadedAboveEventual) {
  ASSERT_TRUE(comes_to_hit(Freshness::within(1h)));
  cache.get("total", returning("cached"));
  EXPECT_EQ(cache.get("total", returning("loaded"), {Freshness::within(1h)}), "loaded");
}

TEST_F(Reading, LatestSeesAHeldCommitOnceItIsReleased) {
  HeldCommit commit(shop, "update item set qty = 11 where id = 1");
  EXPECT_EQ(read(Freshness::latest(), quantity), "10");
  commit.release();
  EXPECT_EQ(read(Freshness::latest(), quantity), "11");
}

TEST_F(Reading, APositionSourceThatFailsMakesLatestLoad) {
  ASSERT_TRUE(comes_to_hit(Freshness::latest()));
  Options options = patient_options(shop.redis_url);
  options.position = []() -> Position { throw ConnectionError("no"); };
  EXPECT_EQ(Cache(options).get("item:1", returning("loaded"), {Freshness::latest()}), "loaded");
}

TEST_F(Reading, ATokenFromBeforeACrashReadsAsLatest) {
  const Position token = Position::parse(database.position().text());
  shop.postgres.crash();
  shop.postgres.start();
  shop.reconnect();
  shop.sync();
  EXPECT_FALSE(database.position().covers(token));
  EXPECT_TRUE(comes_to_hit(Freshness::after(token)));
  shop.stop();
  shop.sql("update item set qty = 11 where id = 1");
  EXPECT_EQ(read(Freshness::after(token), quantity), "11");
}

class ReadingFromAReplica : public Reading {
 protected:
  ReadingFromAReplica() {
    database = patient_database(shop.source_url, {standby->url("shop")});
    quantity = database.loader("select qty || ' ' || pg_is_in_recovery() from item where id = 1");
  }

  bool replica_comes_to_serve(const std::string& expected) {
    return eventually([&] {
      shop.cache().call({"DEL", "item:1"});
      return read(Freshness::eventual(), quantity) == expected + " true";
    });
  }
  void pause_replay() {
    postgres::Connection connection({.url = standby->url(), .standby = true});
    connection.query("select pg_wal_replay_pause()");
    ASSERT_TRUE(
        eventually([&] { return connection.query("select pg_get_wal_replay_pause_state()").text(0, 0) == "paused"; }));
  }

  std::unique_ptr<sandbox::PostgresServer> standby = shop.postgres.make_standby();
};

TEST_F(ReadingFromAReplica, StopsOnceItLacksAnInvalidatedCommit) {
  ASSERT_TRUE(replica_comes_to_serve("10"));
  pause_replay();
  shop.sql("update item set qty = 11 where id = 1");
  shop.sync();
  EXPECT_EQ(read(Freshness::eventual(), quantity), "11 false");
}

TEST_F(ReadingFromAReplica, NeedsTheReadersOwnPositionAndWriteToo) {
  ASSERT_TRUE(replica_comes_to_serve("10"));
  pause_replay();
  shop.stop();
  shop.sql("update item set qty = 11 where id = 1");
  const Instant committed = now();
  const Freshness since_the_commit = Freshness::within(std::chrono::floor<Micros>(now() - committed));
  for (const Freshness& freshness : {Freshness::latest(), Freshness::after(database.position()), since_the_commit}) {
    shop.cache().call({"DEL", "item:1"});
    EXPECT_EQ(read(freshness, quantity), "11 false");
  }
  cache.write({"item:1"}, [&] { shop.sql("update item set qty = 12 where id = 1"); });
  EXPECT_EQ(read(Freshness::eventual(), quantity), "12 false");
}

TEST_F(ReadingFromAReplica, NeverShowsACommitThatThePrimaryStillHolds) {
  ASSERT_TRUE(replica_comes_to_serve("10"));
  HeldCommit commit(shop, "update item set qty = 11 where id = 1");
  postgres::Connection replica({.url = standby->url("shop"), .standby = true});
  EXPECT_TRUE(eventually([&] { return replica.query("select qty from item where id = 1").text(0, 0) == "11"; }));
  shop.cache().call({"DEL", "item:1"});
  EXPECT_EQ(read(Freshness::eventual(), quantity), "10 false");
  commit.release();
  EXPECT_TRUE(replica_comes_to_serve("11"));
}

TEST_F(ReadingFromAReplica, GivesItsQueryTheWholeDeadline) {
  ASSERT_TRUE(replica_comes_to_serve("10"));
  const Position floor = database.position();
  const Loader limit =
      database.loader("select setting from pg_settings where name = 'statement_timeout' and pg_is_in_recovery()");
  Value granted;
  ASSERT_TRUE(
      eventually([&] { return (granted = limit({.deadline = now() + 40s, .replica_position = floor})).has_value(); }));
  EXPECT_THAT(std::stoi(granted.value()), AllOf(testing::Gt(20'000), testing::Le(40'000)));
}

TEST_F(ReadingFromAReplica, PassesOverOneThatIsPromotedOrDown) {
  ASSERT_TRUE(replica_comes_to_serve("10"));
  standby->promote();
  postgres::Connection({.url = standby->url("shop")}).query("update item set qty = 99");
  shop.cache().call({"DEL", "item:1"});
  EXPECT_EQ(read(Freshness::eventual(), quantity), "10 false");
  standby->stop();
  shop.cache().call({"DEL", "item:1"});
  EXPECT_EQ(read(Freshness::eventual(), quantity), "10 false");
}

TEST(SqlDatabase, BindsParametersAndOnlyReads) {
  Shop shop;
  const sql::Database database = patient_database(shop.source_url);
  const std::string text = "'; drop table item; -- :other $1";
  EXPECT_THAT(database.rows({}, "select :text::text, null, ':text'", {{"text", text}}),
              ElementsAre(ElementsAre(text, std::nullopt, ":text")));
  EXPECT_THAT([&] { database.rows({}, "delete from item"); }, testing::ThrowsMessage<Error>(HasSubstr("read-only")));
  EXPECT_THAT(refusal_of([&] { database.rows({}, "select :id"); }), HasSubstr(":id"));
  EXPECT_THAT(refusal_of([&] { database.rows({}, "select :id", {{"id", "1\0"s}}); }), HasSubstr("NUL"));
  EXPECT_THAT(refusal_of([] { patient_database("postgres://app:secret@[db"); }),
              AllOf(HasSubstr("URL"), Not(HasSubstr("secret"))));
}

TEST(SqlDatabase, GivesUpAtTheDeadlineAndGoesOn) {
  Shop shop;
  const sql::Database database = patient_database(shop.source_url);
  const Loader count = database.loader("select count(*) from item");
  shop.sql("begin; lock item");
  EXPECT_THROW(count({.deadline = now() + 100ms}), Error);
  shop.sql("commit");
  EXPECT_EQ(count({}), "3");
}

TEST(SqlDatabase, LoadsThatTimeOutLeaveNoBackendWaiting) {
  Shop shop;
  const Loader count = patient_database(shop.source_url).loader("select count(*) from item");
  shop.sql("begin; lock item");
  for (int load = 0; load < 5; ++load) EXPECT_THROW(count({.deadline = now() + 50ms}), Error);
  // Backends that were only hung up on would all wait out the database's own, patient, timeout.
  EXPECT_TRUE(
      os::poll_until([&] { return shop.admin("select from pg_locks where not granted").rows() == 0; }, kPatience / 2));
}

TEST(SqlDatabase, APositionHasATimeoutOfItsOwn) {
  Shop shop;
  const sql::Database database({.url = shop.source_url, .timeout = 1h, .position_timeout = 2s});
  database.position();
  const auto backend = static_cast<pid_t>(
      shop.admin("select pid from pg_stat_activity where usename = 'app' order by backend_start desc").number(0, 0));
  ::kill(backend, SIGSTOP);
  EXPECT_THROW(database.position(), ConnectionError);
  ::kill(backend, SIGCONT);
}

TEST(SqlDatabase, RefusesCopyAndGoesOn) {
  Shop shop;
  const sql::Database database = patient_database(shop.source_url);
  EXPECT_THAT([&] { database.rows({}, "copy item to stdout"); }, testing::ThrowsMessage<Error>(HasSubstr("SELECT")));
  EXPECT_EQ(database.loader("select count(*) from item")({}), "3");
}

TEST(SqlDatabase, NeverLeavesASnapshotOpenForTheNextLoad) {
  Shop shop;
  const sql::Database database = patient_database(shop.source_url);
  const Loader count = database.loader("select count(*) from item");
  EXPECT_THROW(database.rows({}, "begin isolation level repeatable read"), Error);
  EXPECT_EQ(count({}), "3");
  shop.sql("delete from item");
  EXPECT_EQ(count({}), "0");
}

}  // namespace
}  // namespace freshet::support
