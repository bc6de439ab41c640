#include "support/held_commit.h"

#include "support/labels.h"
#include "support/shop.h"

namespace freshet::support {
namespace {

/// The parameter is the epoch of transaction ids.
class InvisibleCommit : public testing::TestWithParam<unsigned> {
 protected:
  InvisibleCommit() : shop({.postgres = {.settings = HeldCommit::kHoldingSettings, .xid_epoch = GetParam()}}) {
    shop.follow(kShopRules);
  }

  /// Once a later commit's key has gone, the follower has read the held one.
  void let_the_follower_get_past_it() {
    shop.put({"other:1"});
    shop.sql("update other set qty = qty + 1");
    ASSERT_TRUE(eventually([&] { return !shop.missing({"other:1"}).empty(); }));
  }

  Shop shop;
};

LABEL_SUITE({tsan});
TEST_P(InvisibleCommit, DropsTheOldRowThatAReaderCachedMeanwhile) {
  HeldCommit commit(shop, "update item set qty = 11 where id = 1");
  let_the_follower_get_past_it();
  shop.cache().call({"SET", "item:1", shop.value("select qty from item where id = 1")});
  shop.expect_sync_to_time_out();
  EXPECT_EQ(shop.cache().call({"GET", "item:1"}).text, "10");
  commit.release();
  shop.sync();
  EXPECT_THAT(shop.keys(), IsEmpty());
}

TEST_P(InvisibleCommit, IsStillAwaitedAfterARestart) {
  HeldCommit commit(shop, "update item set qty = 11 where id = 1");
  let_the_follower_get_past_it();
  shop.follower().kill();
  shop.start();
  let_the_follower_get_past_it();
  shop.put({"item:1", "item:2"});
  commit.release();
  shop.sync();
  EXPECT_THAT(shop.keys(), ElementsAre("item:2"));
}

INSTANTIATE_TEST_SUITE_P(Epochs, InvisibleCommit, testing::Values(0U, 7U));

class InvisibleCommitOfAnySize : public InvisibleCommit {};

LABEL_SUITE({tsan});
TEST_P(InvisibleCommitOfAnySize, BecomesASweepWhenItIsTooLargeToHold) {
  HeldCommit commit(shop, "insert into item select g, repeat('s', 1500) from generate_series(10, 15000) g");
  let_the_follower_get_past_it();
  shop.put(kShopKeys);
  commit.release();
  shop.sync();
  EXPECT_THAT(shop.missing(kShopKeys), ElementsAre("item:1", "item:2", "item:9"));
  EXPECT_THAT(shop.follower().log(), HasSubstr("too many changes to keep"));
}

INSTANTIATE_TEST_SUITE_P(Epochs, InvisibleCommitOfAnySize, testing::Values(0U));

class InvisibleDdl : public testing::TestWithParam<bool> {};

// Renaming a label locks no table, so readers go on caching the old one until the commit is visible.
TEST_P(InvisibleDdl, PurgesOnceItIsVisible) {
  Shop shop({.postgres = {.settings = HeldCommit::kHoldingSettings}, .superuser = GetParam()});
  shop.sql("create type size as enum ('s'); alter table item add size size default 's'");
  shop.follow(kShopRules);
  HeldCommit commit(shop, "alter type size rename value 's' to 'small'");
  shop.freshet({"sync", "--timeout", "300ms"});
  shop.put(kShopKeys);
  commit.release();
  shop.sync();
  EXPECT_THAT(shop.missing(kShopKeys), ElementsAre("item:1", "item:2", "item:9"));
}

INSTANTIATE_TEST_SUITE_P(WithTrigger, InvisibleDdl, testing::Bool());

}  // namespace
}  // namespace freshet::support
