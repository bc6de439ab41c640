
#include "mysql/replication/binlog_reader.h"
#include "mysql/replication/positions.h"
#include "support/mysql_deployment.h"
#include "support/workloads/kill_rounds.h"

namespace freshet::support {
namespace {

const Keys kAllRuleKeys{"item:1", "item:2", "item:9", "other:1"};

class BinlogRecovery : public EngineTest {};

TEST_P(BinlogRecovery, SigkillUnderLoadMissesNoKeyAndPurgesNothing) {
  // The log goes on to a new file all the time.
  MysqlDeployment shop(GetParam(), {.arguments = Keys{"--max-binlog-size=65536"}});
  shop.sql(kShopTables + "insert into item values " + numbered_rows("{0}, 's', 0", 10, kRowsUnderKill + 1));
  const auto connection = shop.connect();
  kill_follower_under_load(shop, [&](const std::string& sql) { connection->query(sql); });
}

TEST_P(BinlogRecovery, PurgesAndGoesOnWhenTheLogOrItsHistoryIsLost) {
  MysqlDeployment shop(GetParam(), {.arguments = Keys()});
  shop.follow_shop();
  const auto expect_purge = [&](const std::string& reason) {
    shop.sync();
    EXPECT_EQ(shop.missing(kShopKeys), kAllRuleKeys) << reason;
    EXPECT_THAT(shop.follower().log(), HasSubstr(reason));
    expect_exact_following(shop);
    shop.put(kShopKeys);
  };
  shop.stop();
  shop.put(kShopKeys);
  shop.sql("update item set qty = 0 where id = 1; flush binary logs");
  ASSERT_TRUE(
      eventually([&] { return shop.sql("purge binary logs to 'binlog.000002'; show binary logs").rows.size() == 1; }));
  shop.start();
  expect_purge("has purged the binlog");

  // After the reset, the log grows past the watermark again.
  shop.stop();
  shop.sql(is_mariadb() ? "reset master" : "reset binary logs and gtids");
  shop.sql("flush binary logs; flush binary logs");
  shop.start();
  expect_purge("may have lost commits");

  // An era goes by the second in which the server started.
  ASSERT_TRUE(eventually([&] { return shop.sql("show global status like 'Uptime'").number(0, 1) > 0; }));
  const std::string era = shop.watermark().era;
  shop.server().crash();
  shop.server().start();
  shop.reconnect();
  expect_purge("starting again");
  EXPECT_NE(shop.watermark().era, era);
}

TEST_P(BinlogRecovery, OnlyChangedRulesArePurgedAndSyncWaitsForTheFollowerThatHasThem) {
  MysqlDeployment shop(GetParam());
  shop.follow_shop();
  shop.stop();
  shop.put(kShopKeys);
  shop.expect_sync_to_time_out("no follower is running");
  shop.configure(kShopRules + rule("session:{id}", "'other'"));
  shop.start();
  shop.sync();
  EXPECT_THAT(shop.missing(kShopKeys), ElementsAre("session:1"));
}

TEST_P(BinlogRecovery, ASecondFollowerStandsByAndTakesOver) {
  MysqlDeployment shop(GetParam());
  shop.follow_shop();
  const Background second({"run"}, shop.directory());
  ASSERT_TRUE(second.logs("standing by"));
  shop.follower().kill();
  EXPECT_THAT(shop.gone_after("delete from item where id = 9", kShopKeys), ElementsAre("item:9"));
  EXPECT_EQ(shop.watermark().term, 2);
}

TEST_P(BinlogRecovery, HeartbeatsTellAnIdleLinkFromASilentOne) {
  MysqlDeployment shop(GetParam(), {.arguments = kTlsOnMysql});
  const auto connection = shop.connect();
  const mysql::Result end = connection->query(log_status_statement(*connection));
  mysql::BinlogReader dump({.connect = {.url = shop.source_url},
                            .file = end.text(0, 0),
                            .position = static_cast<std::uint32_t>(end.number(0, 1)),
                            .silence = std::chrono::seconds(2)});
  const auto read_events = [&dump](int count) {
    for (; count > 0; --count) dump.next(now() + kPatience).value();
  };
  read_events(14);  // More than come within the limit.
  shop.server().signal(SIGSTOP);
  EXPECT_THAT([&] { read_events(1000); }, testing::ThrowsMessage<ConnectionError>(HasSubstr("has gone silent")));
}

INSTANTIATE_TEST_SUITE_P(On, BinlogRecovery, kBothServers, testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
