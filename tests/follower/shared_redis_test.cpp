#include "support/shop.h"

namespace freshet::support {
namespace {

TEST(SharedRedis, FollowersWithTwoNamesKeepToTheirOwnKeysAndWatermarks) {
  Shop first;
  first.follow(kShopRules);
  // Sandboxes are copies of one cluster, so only the database's number tells them apart.
  Shop second({.database_options = "oid = 20000"});
  second.redis_url = first.redis_url;
  second.source_settings = "name = 'far'";
  const Keys cached{"item:1", "item:2", "far:1", "far:2"};
  first.put(cached);
  second.follow(rule("far:{id}", "'item'"));
  EXPECT_THAT(first.missing(cached), ElementsAre("far:1", "far:2"));

  EXPECT_THAT(first.gone_after("update item set qty = 0 where id = 1", cached), ElementsAre("item:1"));
  EXPECT_THAT(second.gone_after("update item set qty = 0 where id = 2", cached), ElementsAre("far:2"));

  first.put(cached);
  second.postgres.crash();
  second.postgres.start();
  second.sync();
  EXPECT_THAT(first.missing(cached), ElementsAre("far:1", "far:2"));
  EXPECT_EQ(first.watermark().term, 1);
}

}  // namespace
}  // namespace freshet::support
