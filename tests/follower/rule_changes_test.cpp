#include "base/text.h"
#include "model/manifest.h"
#include "redis/store/commands.h"
#include "support/shop.h"

namespace freshet::support {
namespace {

const std::string kLoadSku = "load = 'select sku from item where id = :id'\n";
const std::string kOtherRule = rule("other:{id}", "'other'");

void restart_with(Shop& shop, const std::string& rules) {
  shop.stop();
  shop.configure(rules);
  shop.start();
  shop.sync();
}

model::Manifest stored_manifest(Shop& shop) {
  return model::Manifest::decode(shop.cache().call({"GET", redis::manifest_key("freshet")}).text);
}

/// Stops the follower, and leaves only the lines that the first release wrote.
void stop_and_strip_outlines(Shop& shop) {
  shop.stop();
  model::Manifest manifest = stored_manifest(shop);
  manifest.outlines.clear();
  model::Watermark mark = shop.watermark();
  mark.manifest = digest(manifest.encode());
  shop.cache().call(
      {"MSET", redis::manifest_key("freshet"), manifest.encode(), redis::watermark_key("freshet"), mark.encode()});
}

TEST(EditedRules, AreNamedUntilALeaderHasThemAndSyncWaitsForThat) {
  Shop shop;
  shop.follow(kShopRules + rule("gone:{id}", "'item'"));
  shop.configure(rule("item:{id}", "'item', 'other'") + kOtherRule + rule("new:{id}", "'item'"));
  const auto differences =
      AllOf(HasSubstr(R"(the leader has another definition of the rule "item:{id}")"),
            HasSubstr(R"(the leader lacks the rule "new:{id}")"),
            HasSubstr(R"(only the leader has the rule "gone:{id}")"), Not(HasSubstr(R"("other:)")));
  const os::Finished status = shop.freshet({"status"});
  EXPECT_EQ(status.status, 1);
  EXPECT_THAT(status.out, differences);
  EXPECT_THAT(shop.succeed({"check"}), differences);
  const os::Finished sync = shop.freshet({"sync", "--timeout", "100ms"});
  EXPECT_EQ(sync.status, 1);
  EXPECT_THAT(sync.err, differences);

  Background waiting({"sync", "--timeout", "60s"}, shop.directory());
  ASSERT_TRUE(waiting.logs("waiting for a leader that has this config's rules"));
  // So many that the purge outlasts a look at the watermark.
  shop.cache().call({"EVAL", "for id = 1, 100000 do redis.call('SET', 'new:' .. id, 'old') end", "0"});
  shop.stop();
  shop.start();
  EXPECT_EQ(waiting.process().wait(kPatience), 0);
  EXPECT_THAT(shop.keys(), IsEmpty());
  EXPECT_THAT(shop.succeed({"status"}) + shop.succeed({"check"}), Not(HasSubstr("the leader")));
}

TEST(EditedRules, OneThatOnlyTheLeaderHasFailsNoSyncAndCanBePurged) {
  Shop shop;
  shop.follow(kShopRules);
  shop.configure(kOtherRule);
  const os::Finished sync = shop.freshet({"sync"});
  EXPECT_EQ(sync.status, 0);
  EXPECT_THAT(sync.err, HasSubstr(R"(only the leader has the rule "item:{id}")"));
  shop.put(kShopKeys);
  EXPECT_EQ(shop.succeed({"purge", "item:{id}"}), "Dropped 3 keys of \"item:{id}\".\n");
}

TEST(RemovedRules, AreDroppedIfTheyHadALoadAndOtherwiseLeftToPurge) {
  Shop shop;
  shop.follow(kOtherRule + rule("sku:{id}", "'item'", kLoadSku) + rule("item:{id}", "'item'", "name = 'items'"));
  shop.put({"sku:1", "sku:1:lock", "item:1", "item:1:lock", "other:1"});
  restart_with(shop, kOtherRule);
  EXPECT_THAT(shop.keys(), ElementsAre("item:1", "item:1:lock", "other:1", "sku:1:lock"));
  EXPECT_THAT(shop.follower().log(),
              AllOf(HasSubstr(R"(purging "sku:{id}" because a rule that had a `load` has been removed)"),
                    HasSubstr("keys are left, since it had no `load`"), HasSubstr(R"(freshet purge "items")")));

  // The keys are the application's from now on, and the name outlasts both the leader and the table.
  shop.put({"sku:2"});
  shop.sql("drop table item");
  restart_with(shop, kOtherRule);
  const os::Finished mistyped = shop.freshet({"purge", "itmes"});
  EXPECT_EQ(mistyped.status, 2);
  EXPECT_THAT(mistyped.err, HasSubstr(R"(The nearest removed rule is "items".)"));
  EXPECT_EQ(shop.succeed({"purge", "items"}), "Dropped 1 key of \"items\".\n");
  EXPECT_THAT(shop.keys(), ElementsAre("item:1:lock", "other:1", "sku:1:lock", "sku:2"));
}

TEST(RemovedRules, IncludeTheOldKeysOfARuleWhoseKeyChanged) {
  Shop shop;
  shop.sql("create table tag (id text primary key)");
  shop.follow(rule("v1:sku:{id}", "'item'", kLoadSku + "name = 'skus'") +
              rule("v1:item:{id}", "'item'", "name = 'items'") + rule("tag:{id}", "'tag'"));
  shop.put({"v1:sku:1", "v1:item:1", "tag:1", "tag:red"});
  restart_with(shop, rule("v2:sku:{id}", "'item'", kLoadSku + "name = 'skus'") +
                         rule("v2:item:{id}", "'item'", "name = 'items'") + rule("tag:{id}", "'item'"));
  EXPECT_THAT(shop.follower().log(), AllOf(HasSubstr(R"(freshet purge "v1:item:{id}")"),
                                           HasSubstr(R"x(freshet purge "tag:{id} (removed)")x")));
  shop.succeed({"purge", "items"});
  shop.succeed({"purge", "tag:{id}"});
  EXPECT_THAT(shop.keys(), ElementsAre("tag:red", "v1:item:1"));
  shop.succeed({"purge", "v1:item:{id}"});
  shop.succeed({"purge", "tag:{id} (removed)"});
  EXPECT_THAT(shop.keys(), IsEmpty());
}

TEST(RemovedRules, LeaveNoLoadedValueUnderAWiderRuleThatStays) {
  Shop shop;
  const std::string wider = rule("item:{*}", "'other'");
  shop.follow(wider + rule("item:{id}", "'item'", kLoadSku));
  shop.put({"item:1", "item:all"});
  restart_with(shop, wider);
  EXPECT_THAT(shop.keys(), ElementsAre("item:all"));
}

TEST(RemovedRules, ArePurgedByTheNextLeaderIfOneDiesAtIt) {
  Shop shop;
  shop.follow(kOtherRule + rule("sku:{id}", "'item'", kLoadSku));
  shop.stop();
  shop.put(numbered_keys("sku:", 0, 50'000));
  shop.redis_settings = "sweep_rate = 1000";
  shop.configure(kOtherRule);
  shop.start();
  ASSERT_TRUE(shop.follower().logs("following the log"));
  shop.follower().kill();
  EXPECT_EQ(stored_manifest(shop).rules.size(), 1);
  ASSERT_EQ(shop.watermark().purging.size(), 1);

  shop.redis_settings.clear();
  restart_with(shop, kOtherRule);
  EXPECT_EQ(shop.keys().size(), 0);
}

TEST(RemovedRules, ArePurgedAlsoWhenTheDatabaseHasCrashed) {
  Shop shop;
  shop.follow(kOtherRule + rule("sku:{id}", "'item'", kLoadSku));
  shop.stop();
  shop.put({"sku:1"});
  shop.postgres.crash();
  shop.postgres.start();
  shop.reconnect();
  restart_with(shop, kOtherRule);
  EXPECT_THAT(shop.keys(), IsEmpty());
}

TEST(RemovedRules, WhoseKeysRedisNowForbidsDoNotStopTheFollower) {
  Shop shop;
  shop.follow(kShopRules + rule("sku:{id}", "'item'", kLoadSku));
  shop.put({"sku:1"});
  shop.cache().call({"ACL", "SETUSER", "limited", "on", ">open-sesame", "~freshet:*", "~item:*", "~other:*", "+@all"});
  shop.redis_url = "redis://limited:open-sesame@127.0.0.1:" + std::to_string(shop.redis.port());
  restart_with(shop, kShopRules);
  EXPECT_THAT(shop.follower().log(), HasSubstr("Redis does not let this user delete them"));
  EXPECT_THAT(shop.keys(), ElementsAre("sku:1"));
  shop.expect_exact_following();
}

TEST(RemovedRules, OfAManifestWithNoOutlinesAreLeftAndNothingElseIsPurged) {
  Shop shop;
  shop.follow(kOtherRule + rule("sku:{id}", "'item'", kLoadSku));
  stop_and_strip_outlines(shop);
  shop.put({"sku:1", "sku:1:lock", "other:1"});
  restart_with(shop, kOtherRule);
  EXPECT_THAT(shop.follower().log(), AllOf(HasSubstr(R"(freshet purge "sku:*")"), Not(HasSubstr("purging"))));
  EXPECT_EQ(shop.succeed({"purge", "sku:*"}), "Dropped 1 key of \"sku:*\".\n");
  EXPECT_THAT(shop.keys(), ElementsAre("other:1", "sku:1:lock"));
}

}  // namespace
}  // namespace freshet::support
