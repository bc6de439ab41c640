#include <fmt/core.h>

#include <random>

#include "postgres/client/syntax.h"
#include "redis/store/store.h"
#include "support/labels.h"
#include "support/shop.h"
#include "support/workloads/kill_rounds.h"

namespace freshet::support {
namespace {

const Keys kRuleKeys{"item:1", "item:2", "item:9", "other:1"};

LABEL_SUITE({tsan});
TEST(Recovery, TheFirstStartPurgesUnlessToldNotTo) {
  Shop shop;
  shop.configure(kShopRules);
  shop.succeed({"setup"});
  shop.put(kShopKeys);
  shop.sql("delete from item where id = 9");
  shop.start({"--keep-existing"});
  shop.sync();
  EXPECT_THAT(shop.missing(kShopKeys), ElementsAre("item:9"));

  shop.stop();
  shop.cache().call({"DEL", redis::watermark_key("freshet")});
  shop.start();
  shop.sync();
  EXPECT_EQ(shop.missing(kShopKeys), kRuleKeys);
}

TEST(Recovery, SigkillUnderLoadMissesNoKeyAndPurgesNothing) {
  Shop shop;
  shop.sql(fmt::format("insert into item select g, 's', 0 from generate_series(10, {}) g", kRowsUnderKill));
  const auto connection = shop.connect();
  kill_follower_under_load(shop, [&](const std::string& sql) { connection->execute(sql); });
}

class InterruptedSweep : public testing::TestWithParam<std::string> {};

TEST_P(InterruptedSweep, HoldsUpNoOtherKeyAndIsResumed) {
  Shop shop;
  shop.follow(kShopRules);
  shop.stop();
  const Keys items = numbered_keys("item:", 0, 50'000);
  shop.put(items);
  shop.redis_settings = "sweep_rate = 1000";
  shop.configure(kShopRules);
  shop.start();
  shop.sql(GetParam());
  shop.put({"other:1"});
  shop.sql("update other set qty = 0");
  const model::Offset written = postgres::parse_lsn(shop.value("select pg_current_wal_flush_lsn()"));
  ASSERT_TRUE(eventually([&] { return shop.watermark().applied >= written; }));
  EXPECT_THAT(shop.missing({"other:1"}), ElementsAre("other:1"));
  EXPECT_EQ(shop.watermark().purging.size() + shop.watermark().sweeping.size(), 1);
  shop.expect_sync_to_time_out("timed out", "1s");

  shop.follower().kill();
  shop.redis_settings.clear();
  shop.configure(kShopRules);
  shop.start();
  shop.sync();
  EXPECT_EQ(shop.keys().size(), 0);
}

INSTANTIATE_TEST_SUITE_P(Causes, InterruptedSweep, testing::Values("truncate item", "alter table item add note text"));

TEST(Recovery, OnlyChangedRulesArePurged) {
  Shop shop;
  shop.follow(kShopRules + rule("session:{id}", "'other'"));
  shop.stop();
  shop.put(kShopKeys);
  shop.configure(rule("other:{id}", "'other', { table = 'item', columns = ['id'] }") +
                 rule("item:{id}", "'item'", "name = 'renamed'"));
  shop.start();
  shop.sync();
  EXPECT_THAT(shop.missing(kShopKeys), ElementsAre("other:1"));
}

/// Stops the follower, does `damage`, changes a row, and expects a purge with `reason` and then exact deletes.
void expect_purge_after(Shop& shop, const std::function<void()>& damage, const std::string& reason) {
  shop.follow(kShopRules);
  shop.stop();
  shop.put(kShopKeys);
  shop.sql("update item set qty = 0 where id = 1");
  damage();
  shop.start();
  ASSERT_TRUE(shop.follower().logs("following the log"));
  shop.sync();
  EXPECT_EQ(shop.missing(kShopKeys), kRuleKeys);
  EXPECT_THAT(shop.follower().log(), HasSubstr("purging \"item:{id}\", \"other:{id}\" because " + reason));
  shop.expect_exact_following();
}

TEST(Recovery, ADroppedSlotPurges) {
  Shop shop({.superuser = false});
  expect_purge_after(
      shop, [&] { shop.sql("select pg_drop_replication_slot('freshet')"); }, "the replication slot was dropped");
}

TEST(Recovery, ALostSlotPurges) {
  Shop shop({.postgres = {.settings = {"max_slot_wal_keep_size=1MB"}}});
  const auto lose_slot = [&] {
    ASSERT_TRUE(eventually([&] {
      shop.sql("update other set qty = 1; select pg_switch_wal()");
      shop.sql("checkpoint");
      return shop.value("select wal_status from pg_replication_slots") == "lost";
    }));
    EXPECT_THAT(shop.freshet({"status"}).out, HasSubstr("is lost"));
  };
  expect_purge_after(shop, lose_slot, "the replication slot was lost");
}

TEST(Recovery, ASlotThatWasMovedAheadPurges) {
  Shop shop;
  expect_purge_after(
      shop, [&] { shop.sql("select pg_replication_slot_advance('freshet', pg_current_wal_lsn())"); },
      "the log no longer reaches back to the watermark");
}

TEST(Recovery, ADatabaseCrashPurges) {
  Shop shop;
  const auto crash = [&] {
    shop.postgres.crash();
    shop.postgres.start();
    shop.reconnect();
  };
  expect_purge_after(shop, crash, "the database has crashed");
}

LABEL_TEST({quick});
TEST(Recovery, ADamagedWatermarkPurges) {
  Shop shop;
  expect_purge_after(
      shop, [&] { shop.cache().call({"SET", redis::watermark_key("freshet"), "v1 oops"}); }, "Redis has no watermark");
}

TEST(Recovery, AWatermarkOfALaterReleaseIsLeftAlone) {
  Shop shop;
  shop.configure(kShopRules);
  shop.succeed({"setup"});
  shop.cache().call({"SET", redis::watermark_key("freshet"), "v2 new\n"});
  const os::Finished run = shop.freshet({"run"});
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.err, HasSubstr("Upgrade Freshet"));
  EXPECT_EQ(shop.cache().call({"GET", redis::watermark_key("freshet")}).text, "v2 new\n");
}

TEST(Recovery, ADroppedPublicationIsMadeAgain) {
  Shop shop;
  shop.follow(kShopRules);
  EXPECT_EQ(shop.gone_after("drop publication freshet; update item set qty = 0 where id = 1", kShopKeys), kRuleKeys);
  shop.expect_exact_following();
}

TEST(Recovery, ACleanDatabaseRestartPurgesNothing) {
  Shop shop;
  shop.follow(kShopRules);
  shop.put(kShopKeys);
  shop.postgres.stop();
  ASSERT_TRUE(shop.follower().logs("cannot connect to PostgreSQL"));
  shop.postgres.start();
  shop.reconnect();
  shop.sql("update item set qty = 0 where id = 1");
  shop.sync();
  EXPECT_THAT(shop.missing(kShopKeys), ElementsAre("item:1"));
}

TEST(Recovery, ARedisThatGoesBackToASnapshotLosesWhatChangedSince) {
  Shop shop;
  shop.follow(kShopRules);
  shop.put(kShopKeys);
  shop.cache().call({"SAVE"});
  shop.gone_after("update item set qty = 0 where id = 1", {});
  shop.redis.kill();
  shop.sql("update item set qty = 0 where id = 2");
  ASSERT_TRUE(shop.follower().logs("starting again"));
  shop.redis.start();
  shop.reconnect();
  shop.sync();
  EXPECT_THAT(shop.missing(kShopKeys), testing::IsSupersetOf({"item:1", "item:2"}));
  shop.expect_exact_following();
}

TEST(Recovery, GoesOnAfterRedisHasHungBeenFlushedOrFilledUp) {
  Shop shop;
  shop.follow(kShopRules);
  shop.put(kShopKeys);
  shop.redis.signal(SIGSTOP);
  shop.sql("update item set qty = 0 where id = 1");
  EXPECT_TRUE(shop.follower().logs("starting again"));
  shop.redis.signal(SIGCONT);
  shop.sync();
  EXPECT_THAT(shop.missing(kShopKeys), ElementsAre("item:1"));

  shop.cache().call({"FLUSHALL"});
  shop.cache().call({"SCRIPT", "FLUSH"});
  shop.expect_exact_following();

  shop.cache().call({"CONFIG", "SET", "maxmemory", "1"});
  shop.sql("update item set qty = 0 where id = 9");
  shop.sync();
  EXPECT_THAT(shop.missing(kShopKeys), ElementsAre("item:2", "item:9"));
}

LABEL_TEST({quick});
TEST(Recovery, ASecondFollowerStandsByAndTakesOver) {
  Shop shop;
  shop.follow(kShopRules);
  const Background second({"run"}, shop.directory());
  ASSERT_TRUE(second.logs("standing by"));
  shop.follower().kill();
  shop.expect_exact_following();
  EXPECT_THAT(second.log(), AllOf(HasSubstr("leader of term 2"), Not(HasSubstr("purging"))));
}

TEST(Recovery, WritesToOtherTablesDoNotPileUpInTheSlot) {
  Shop shop;
  shop.follow(kShopRules);
  shop.sql("create table log as select generate_series(1, 100000)");
  const std::string end = shop.value("select pg_current_wal_lsn()");
  EXPECT_TRUE(eventually([&] {
    shop.sql("checkpoint");
    return shop.value("select restart_lsn >= '" + end + "' from pg_replication_slots") == "t";
  }));
}

TEST(Recovery, RetainedLogRaisesAnAlarm) {
  Shop shop;
  shop.source_settings = "retention_alarm = '1MB'";
  shop.configure(kShopRules);
  shop.succeed({"setup"});
  shop.sql("create table log as select generate_series(1, 100000)");
  EXPECT_THAT(shop.freshet({"status"}).out, HasSubstr("over the retention_alarm"));
  const auto old_transaction = shop.connect();
  old_transaction->execute("begin; insert into log values (0)");
  shop.start();
  EXPECT_TRUE(shop.follower().logs("over the retention_alarm"));
}

TEST(Recovery, LetsGoWhenItWouldBecomeASynchronousStandby) {
  Shop shop({.postgres = {.settings = {"synchronous_commit=local"}}});
  shop.follow(kShopRules);
  shop.admin("alter system set synchronous_standby_names = '*'");
  shop.admin("select pg_reload_conf()");
  EXPECT_TRUE(shop.follower().logs("would make Freshet a synchronous standby"));
  EXPECT_TRUE(eventually([&] { return shop.admin("select from pg_stat_replication").rows() == 0; }));
  EXPECT_EQ(shop.freshet({"run"}).status, 1);
}

}  // namespace
}  // namespace freshet::support
