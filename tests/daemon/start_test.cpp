#include <fmt/core.h>

#include "support/deployment.h"
#include "support/gateway/http_client.h"
#include "support/labels.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;

class StartWithoutDatabase : public BrandTest {};

LABEL_TEST({tsan});
TEST_P(StartWithoutDatabase, ServesPassThroughHitsAndWriteBehindUntilTheFollowerJoins) {
  const HttpPort http;
  Site site(GetParam(), {.own_server = true});
  site.serve(item_rule("item:{id}", kLoadName) + item_rule("late:{id}", kLoadName + kUpdateName + kBehind) +
             http.section());
  EXPECT_EQ(site.client()({"GET", "item:1"}), bulk("tea"));
  site.servers().stop();
  site.crash_database();

  site.start_gateway();
  RawClient client = site.client();
  EXPECT_THAT(
      client.pipeline({{"SET", "item:1:lock", "a"},
                       {"GET", "item:1:lock"},
                       {"GET", "item:1"},
                       {"GET", "item:01"},
                       {"SET", "late:2", "behind"},
                       {"GET", "late:2"},
                       {"GET", "item:2"}}),
      ElementsAre("OK", bulk("a"), bulk("tea"), bulk("tea"), "OK", bulk("behind"), HasSubstr("cannot connect")));
  ASSERT_TRUE(site.servers().follower().logs("the status page"));
  EXPECT_TRUE(eventually([&] { return http.get("/readyz").status == 200; }));

  site.start_database();
  EXPECT_EQ(client({"FRESHET.FLUSH"}), "OK");
  site.change("update item set name = 'new' where id = 1");
  EXPECT_EQ(client({"MGET", "item:1", "item:2"}), R"(["new", "behind"])");
  EXPECT_TRUE(eventually([&] { return client({"GET", "item:1"}) == site.redis({"GET", "item:1"}); }));
}

INSTANTIATE_TEST_SUITE_P(On, StartWithoutDatabase, testing::Values(Brand::postgres, Brand::mariadb),
                         testing::PrintToStringParamName());

TEST(Start, WithNeitherServerRefusesWhatMayBeARulesKeyAndNothingElse) {
  Site site;
  site.configure(item_rule("item:{id}", kLoadName + kUpdateName) + item_rule("own:{id}"));
  site.servers().succeed({"setup"});
  site.crash_database();
  site.servers().redis.kill();
  site.start_gateway();
  RawClient client = site.client();
  EXPECT_THAT(client({"SET", "session", "a"}), HasSubstr("lost Redis"));

  site.servers().redis.start();
  ASSERT_TRUE(eventually([&] { return client({"SET", "own:1", "a"}) == "OK"; }));
  EXPECT_THAT(client.pipeline({{"SET", "session", "a"}, {"SET", "item:1", "lost"}, {"FRESHET.GET", "own:1", "LATEST"}}),
              ElementsAre("OK", HasSubstr("may be a key of the rule"), HasSubstr("may be a key of the rule")));

  site.start_database();
  site.servers().sync();
  EXPECT_TRUE(eventually([&] { return client({"GET", "item:1"}) == bulk("tea"); }));
  EXPECT_EQ(client({"GET", "own:1"}), "nil");
}

TEST(Start, WithoutSentinelsThatAnswerLoadsFromTheDatabase) {
  Site site;
  const net::ReservedPort nobody;
  site.servers().redis_url = fmt::format("redis+sentinel://127.0.0.1:{}/cache", nobody.number());
  site.configure(item_rule("item:{id}", kLoadName));
  site.start_gateway();
  EXPECT_THAT(site.client().pipeline({{"GET", "item:1"}, {"GET", "other"}}),
              ElementsAre(bulk("tea"), HasSubstr("lost Redis")));
}

TEST(Start, StillEndsOnAMistakeInANewRuleOrAPasswordThatNeverWorked) {
  Site site;
  const std::string good = item_rule("item:{id}", kLoadName);
  site.serve(good);
  site.servers().stop();
  site.configure(good + item_rule("other:{idd}"));
  EXPECT_THAT(site.servers().freshet({"run"}), testing::FieldsAre(2, "", HasSubstr("nothing binds {idd}")));

  site.servers().source_url = site.postgres().postgres.url("nowhere");
  site.configure(good + item_rule("other:{id}"));
  EXPECT_THAT(site.servers().freshet({"run"}), testing::FieldsAre(2, "", HasSubstr("does not exist")));
}

TEST(Start, MakesNoUnboundedSlotOnceADatabaseThatWasDownComesUp) {
  Deployment shop({.postgres = {.settings = {"max_slot_wal_keep_size=-1"}}});
  shop.sql("create table item (id int primary key); create publication freshet for table item");
  const net::ReservedPort port;
  shop.configure(fmt::format("[gateway]\nlisten = '127.0.0.1:{}'\n", port.number()) + item_rule("item:{id}"));
  shop.postgres.stop();
  shop.start();
  ASSERT_TRUE(shop.follower().logs("starting without a server"));
  shop.postgres.start();
  shop.reconnect();
  EXPECT_TRUE(shop.follower().logs("max_slot_wal_keep_size"));
  EXPECT_EQ(shop.value("select count(*) from pg_replication_slots"), "0");
}

TEST(LogRelease, GoesOnUnderLeadersThatNeverLastFiveSeconds) {
  Deployment shop;
  shop.sql("create table item (id int primary key)");
  shop.follow(item_rule("item:{id}"));
  shop.sql("insert into item values (1)");
  const std::string written = shop.value("select pg_current_wal_insert_lsn()");
  const auto is_released = [&] {
    shop.follower().kill();
    shop.start();
    shop.sync();
    // Each term ends after a second or so of the watermark's own time.
    const Micros began = shop.watermark().as_of;
    EXPECT_TRUE(eventually([&] { return shop.watermark().as_of > began + std::chrono::seconds(1); }));
    return shop.value("select confirmed_flush_lsn >= '" + written + "' from pg_replication_slots") == "t";
  };
  EXPECT_TRUE(eventually(is_released));
}

}  // namespace
}  // namespace freshet::support
