#include <gmock/gmock.h>

#include "support/labels.h"
#include "support/mysql_deployment.h"

namespace freshet::support {
namespace {

const std::string kWarehouse = R"(
  create table shelf (id int primary key);
  create table box (id int primary key, shelf_id int, foreign key (shelf_id) references shelf (id) on delete cascade);
  create table maker (id int primary key);
  create table part (id int primary key, name text, box_id int, maker_id int,
    foreign key (box_id) references box (id) on delete cascade,
    foreign key (maker_id) references maker (id) on delete set null);
  insert into shelf values (1), (2), (3);
  insert into box values (10, 1), (11, 1), (20, 2), (21, 2), (30, 3);
  insert into maker values (7), (8);
  insert into part values (1, '', 10, null), (2, '', 10, null), (3, '', 11, null), (4, '', 20, 7), (5, '', 21, 8);)";

const Keys kPartKeys = numbered_keys("part:", 1, 7);

class CascadedKeys : public EngineTest {
 protected:
  void follow(const std::string& on, const std::string& more = "delete_again = '0s'") {
    shop.emplace(GetParam());
    shop->sql(kWarehouse);
    shop->follow(rule("part:{id}", on, more));
    shop->await_index(0);
    scans = shop->scans();
  }

  /// Of the parts' keys, once the follower knows the parents of all.
  Keys gone_after(const std::string& statements) {
    shop->put(kPartKeys);
    shop->await_index(kPartKeys.size());
    return shop->gone_after(statements, kPartKeys);
  }

  std::optional<MysqlDeployment> shop;
  int scans = 0;
};
INSTANTIATE_TEST_SUITE_P(On, CascadedKeys, kBothServers, testing::PrintToStringParamName());

LABEL_TEST({tsan});
TEST_P(CascadedKeys, AreOnlyThoseOfTheChildrenThroughTwoTablesAndForSetNull) {
  follow("'part'");
  EXPECT_THAT(gone_after("delete from box where id = 30"), IsEmpty());
  EXPECT_THAT(gone_after("delete from box where id = 10"), ElementsAre("part:1", "part:2"));
  EXPECT_THAT(gone_after("delete from maker where id = 7"), ElementsAre("part:4"));
  EXPECT_THAT(gone_after("delete from shelf where id = 2"), ElementsAre("part:4", "part:5"));
  EXPECT_EQ(shop->scans(), scans);
}

TEST_P(CascadedKeys, FollowRowsThatMoveAlthoughNoRuleReadsTheirForeignKeys) {
  follow("{ table = 'part', columns = ['name'] }");
  EXPECT_THAT(gone_after("update part set box_id = 30 where id = 1; update box set shelf_id = 3 where id = 20"),
              IsEmpty());
  EXPECT_THAT(gone_after("insert into part values (6, '', 30, null)"), ElementsAre("part:6"));
  EXPECT_THAT(gone_after("delete from shelf where id = 3"), ElementsAre("part:1", "part:4", "part:6"));
  EXPECT_THAT(gone_after("start transaction; update box set shelf_id = 2 where id = 11;"
                         "delete from shelf where id = 2; commit"),
              ElementsAre("part:3", "part:5"));
}

TEST_P(CascadedKeys, IncludeOneThatWasCachedWhileNobodyFollowed) {
  follow("'part'");
  shop->stop();
  shop->put(kPartKeys);
  shop->sql("delete from box where id = 11");
  shop->start();
  shop->sync();
  EXPECT_THAT(shop->missing(kPartKeys), testing::Contains("part:3"));
}

TEST_P(CascadedKeys, AreLookedUpAgainAfterAPurgeSinceTheLogMayLackAMove) {
  follow("'part'");
  EXPECT_THAT(gone_after("set sql_log_bin = 0; update part set box_id = 30 where id = 1; set sql_log_bin = 1"),
              IsEmpty());
  shop->succeed({"purge", "part:{id}"});
  EXPECT_THAT(gone_after("delete from box where id = 30"), ElementsAre("part:1"));
}

class CascadedKeysOnOne : public CascadedKeys {};
INSTANTIATE_TEST_SUITE_P(On, CascadedKeysOnOne, testing::Values(Engine::mariadb), testing::PrintToStringParamName());

TEST_P(CascadedKeysOnOne, WhoseLookUpFailsAreAProblemUntilARetrySucceeds) {
  follow("'part'");
  const auto holder = shop->connect();
  holder->query("lock tables shop.box write");
  shop->put(kPartKeys);
  ASSERT_TRUE(eventually([&] { return shop->watermark().index.fallbacks.contains(model::Fallback::Cause::parents); }));
  EXPECT_TRUE(shop->follower().logs("since their parents cannot be looked up"));
  holder->query("unlock tables");
  EXPECT_THAT(gone_after("delete from box where id = 30"), IsEmpty());
  shop->succeed({"status"});
}

}  // namespace
}  // namespace freshet::support
