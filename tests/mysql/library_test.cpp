#include <fmt/core.h>

#include "support/labels.h"
#include "support/servers/mysql_replica.h"
#include "support/workloads/traffic.h"

namespace freshet::support {
namespace {

class BinlogHistory : public EngineTest {};

LABEL_TEST({tsan, no_asan}, Engine::mariadb);
LABEL_TEST({tsan, no_asan}, Engine::mysql);
TEST_P(BinlogHistory, NoReadBreaksItsLevel) {
  MysqlDeployment shop(GetParam(), {.arguments = Keys()});
  shop.sql(Ledger::table_statements());
  Ledger ledger{
      shop, [&shop] {
        return [connection = std::shared_ptr(shop.connect())](int row) {
          const mysql::Result result = connection->query(fmt::format(
              "update account set version = last_insert_id(version + 1) where id = {}; select last_insert_id()", row));
          return static_cast<History::Version>(result.number(0, 0));
        };
      }};
  shop.follow(rule("account:{id}", "'account'"));
  MysqlReplica replica(GetParam(), shop);
  Traffic traffic(ledger, replica.url(), "select version, if(@@read_only, 't', 'f') from account where id = :id");
  play_history(ledger, traffic, 300, [&](bool paused) { replica.pause(paused); });
}

INSTANTIATE_TEST_SUITE_P(On, BinlogHistory, kEveryGate, testing::PrintToStringParamName());

class BinlogLibrary : public EngineTest {
 protected:
  static Miss a_miss(Duration time = kPatience) { return {.deadline = now() + time}; }
};

TEST_P(BinlogLibrary, LoadsBindTheirValuesAndChangeNothing) {
  MysqlDeployment shop(GetParam());
  shop.sql(
      kShopTables +
      "create table raw (id varbinary(9), n int(3) zerofill, f float); insert into raw values (X'ff0027', 7, 1e20)");
  const sql::Database database = patient_database(shop.source_url);
  const std::string odd = std::string("'; drop table item; -- \\ é?") + '\0';
  EXPECT_THAT(database.rows(a_miss(), "select :v, null, :v", {{"v", odd}}),
              ElementsAre(sql::Row{odd, std::nullopt, odd}));
  EXPECT_THAT(database.rows(a_miss(), "select n, f from raw where id = :id", {{"id", std::string("\xff\0'", 3)}}),
              ElementsAre(sql::Row{"007", "1e20"}));
  for (const auto& [id, sku] : {std::pair<std::string, Value>("1", "a"), {"2", "b"}, {"3", std::nullopt}}) {
    EXPECT_EQ(database.loader("select sku from item where id = :id", {{"id", id}})(a_miss()), sku);
  }
  EXPECT_THAT([&] { database.rows(a_miss(), "delete from item"); },
              testing::ThrowsMessage<Error>(HasSubstr("READ ONLY")));
  EXPECT_THROW(database.rows(a_miss(), "set autocommit = 0"), ConfigError);
  EXPECT_THROW(database.rows(a_miss(), "select nothing"), Error);
  EXPECT_EQ(database.loader("select count(*) from item")(a_miss()), "3");
}

TEST_P(BinlogLibrary, ALoadEndsAtItsDeadlineOnBothSides) {
  MysqlDeployment shop(GetParam(), {.arguments = kTlsOnMysql});
  shop.sql(kShopTables);
  const sql::Database database = patient_database(shop.source_url);
  const Loader loader = database.loader("select qty from item");
  EXPECT_EQ(loader(a_miss()), "10");
  shop.sql("lock tables item write");
  EXPECT_THROW(loader(a_miss(Millis(200))), Error);
  EXPECT_TRUE(eventually([&] {
    return shop.value("select count(*) from information_schema.processlist where state like '%lock%'") == "0";
  }));
  shop.sql("unlock tables");
  EXPECT_EQ(loader(a_miss()), "10");

  shop.server().signal(SIGSTOP);
  EXPECT_THROW(loader(a_miss(Millis(200))), ConnectionError);
  EXPECT_THROW(loader(a_miss(Millis(200))), ConnectionError);
  shop.server().signal(SIGCONT);
  EXPECT_EQ(loader(a_miss()), "10");
}

LABEL_TEST({quick}, Engine::mariadb);
TEST_P(BinlogLibrary, ALateFillIsRefusedAndEachLevelHitsOnceTheFollowerHasCaughtUp) {
  MysqlDeployment shop(GetParam());
  shop.follow_shop();
  const sql::Database database = patient_database(shop.source_url);
  Options options = patient_options(shop.redis_url);
  options.position = database.position_source();
  const Cache cache(options);
  const Loader loader = database.loader("select qty from item where id = 1");

  SlowRead slow(cache, "item:1", loader);
  const Position before = database.position();
  shop.sql("update item set qty = 11 where id = 1; flush binary logs");
  const Position after = database.position();
  EXPECT_TRUE(after.covers(before) && !before.covers(after));
  shop.sync();
  EXPECT_EQ(slow.finish(), "10");
  EXPECT_EQ(cache.get("item:1", loader), "11");
  for (const Freshness& level : {Freshness::eventual(), Freshness::within(std::chrono::minutes(1)),
                                 Freshness::after(after), Freshness::latest()}) {
    // Only a hit gives this. The log can grow at any time, and `latest` then loads, and stores nothing.
    EXPECT_TRUE(eventually([&] { return cache.get("item:1", returning("loaded"), {level}) == "11"; }));
  }
}

INSTANTIATE_TEST_SUITE_P(On, BinlogLibrary, kBothServers, testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
