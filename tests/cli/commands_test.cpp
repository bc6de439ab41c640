#include <nlohmann/json.hpp>

#include "model/guard.h"
#include "os/files.h"
#include "support/environment.h"
#include "support/labels.h"
#include "support/shop.h"

namespace freshet::support {
namespace {

LABEL_TEST({quick});
TEST(Commands, EachHasHelpWithAnExample) {
  for (const std::string command : {"demo", "init", "check", "setup", "teardown", "run", "sync", "status", "purge"}) {
    const os::Finished help = run_freshet({command, "--help"});
    EXPECT_EQ(help.status, 0);
    EXPECT_THAT(help.out, AllOf(HasSubstr("--config"), testing::ContainsRegex("Example:\n.*freshet " + command)));
  }
}

TEST(Commands, TheDemoHolds) {
  const os::Finished demo = run_freshet({"demo", "--once"});
  EXPECT_EQ(demo.status, 0) << demo.err;
  EXPECT_THAT(demo.out, HasSubstr("Gone: page:TEA-1, price:1. Still cached: 4 keys."));
}

TEST(Commands, TheDemoStaysUpUntilItIsStopped) {
  const os::TempDirectory directory;
  Background demo({"demo"}, directory.path());
  ASSERT_TRUE(demo.logs("status -c "));
  const std::string log = demo.log();
  const std::size_t begin = log.rfind("-c ") + 3;
  const std::string config = log.substr(begin, log.find('\n', begin) - begin);
  EXPECT_EQ(run_freshet({"status", "-c", config}).status, 0);
  EXPECT_EQ(demo.stop(), 0);
  EXPECT_FALSE(std::filesystem::exists(config));
}

LABEL_TEST({quick});
TEST(Init, PrintsAConfigThatWorksAsItIs) {
  Shop shop({.postgres = {.passwords = true}});
  shop.sql(R"(create table "we{ird}.'name'" ("a b" int, c int, primary key (c, "a b")); create table log (line text);
              create schema far; create table far.away (code text unique); create table freshet (id int primary key);
              create table sale (id int primary key) partition by list (id); create table sale_1 partition of sale default;
              create view items as table item)");
  const std::string config = shop.succeed({"init", "--source", shop.source_url, "--redis", shop.redis_url});
  EXPECT_THAT(config, AllOf(HasSubstr("app:${DB_PASSWORD}@"), Not(HasSubstr("sesame")), Not(HasSubstr("sale_1")),
                            Not(HasSubstr("items"))));
  os::write_file(shop.directory() / "freshet.toml", config);
  const ScopedVariable password("DB_PASSWORD", "open-sesame");
  shop.succeed({"setup"});
  shop.start();
  shop.sync();
  const Keys keys{"we{ird}.'name':2:1", "log:anything", "far.away:x", "table:freshet:1", "sale:1", "item:1"};
  shop.put({"item:2"});
  EXPECT_EQ(shop.gone_after(
                R"(insert into "we{ird}.'name'" values (1, 2); insert into log values (''); insert into sale values (1);
                               insert into far.away values ('x'); insert into freshet values (1); delete from item where id = 1)",
                keys),
            keys);
  EXPECT_THAT(shop.keys(), ElementsAre("item:2"));
}

TEST(Check, CountsSampledKeysAndChangesNothing) {
  Shop shop;
  shop.configure(kShopRules);
  shop.succeed({"setup"});
  shop.put(kShopKeys);
  const std::string next_transaction = "select pg_snapshot_xmax(pg_current_snapshot())";
  const std::string before = shop.value(next_transaction);
  EXPECT_THAT(shop.succeed({"check"}), AllOf(HasSubstr("Of 6 keys sampled"), HasSubstr(" 3 match item:{id}"),
                                             HasSubstr(" 1 match other:{id}"), HasSubstr("0 problems, 0 warnings.")));
  EXPECT_EQ(shop.value(next_transaction), before);
  EXPECT_EQ(shop.cache().call({"DBSIZE"}).integer, 6);
}

TEST(Check, GivesTheSqlThatANewRuleNeeds) {
  Shop shop;
  shop.configure(kShopRules);
  shop.succeed({"setup"});
  shop.configure(rule("sku:{sku}", "'item'"));
  const os::Finished check = shop.freshet({"check"});
  EXPECT_EQ(check.status, 1);
  EXPECT_THAT(check.out, AllOf(HasSubstr("the old values of \"sku\""),
                               HasSubstr("ALTER TABLE ONLY public.item REPLICA IDENTITY FULL;")));
}

TEST(Check, WarnsOfOverlapsAndOfTablesThatNoRuleWatches) {
  Shop shop;
  shop.configure(rule("item:{id}", "'item'") + rule("item:{sku}", "'item'") +
                 rule("page:{id}", "{ table = 'other', via = 'select id from item where qty = :qty' }"));
  shop.succeed({"setup"});
  EXPECT_THAT(shop.succeed({"check"}),
              AllOf(HasSubstr("\"item:{id}\" and \"item:{sku}\" both match keys such as \"item:1\""),
                    HasSubstr("`via` reads item, whose changes do not invalidate \"page:{id}\"")));
}

TEST(Sync, WaitsForAFollowerThatHasYetToStartAndSaysWhyItTimedOut) {
  Shop shop;
  shop.follow(kShopRules);
  shop.stop();
  const os::Finished alone = shop.freshet({"sync", "--timeout", "100ms"});
  EXPECT_EQ(alone.status, 1);
  EXPECT_THAT(alone.err, HasSubstr("no follower is running"));

  const std::string nudges = "select pg_snapshot_xmax(pg_current_snapshot())";
  const std::string before = shop.value(nudges);
  Background waiting({"sync"}, shop.directory());
  ASSERT_TRUE(eventually([&] { return shop.value(nudges) != before; }));
  shop.start();
  EXPECT_EQ(waiting.process().wait(kPatience), 0);
}

TEST(Status, ShowsTheLeaderAndThenItsAbsence) {
  Shop shop;
  shop.follow(kShopRules);
  ASSERT_TRUE(eventually([&] { return shop.watermark().as_of != Micros(0); }));
  const auto healthy = nlohmann::json::parse(shop.succeed({"status", "--json"}));
  EXPECT_EQ(healthy.at("leader"), (nlohmann::json{{"term", 1}, {"address", "127.0.0.1"}}));
  EXPECT_TRUE(healthy.at("shards").at(0).at("watermark_age_ms").is_number());
  EXPECT_EQ(healthy.at("shards").at(0).at("pending_sweeps"), 0);
  EXPECT_THAT(shop.succeed({"status"}), HasSubstr("leader        running at 127.0.0.1, term 1"));

  shop.stop();
  shop.sql("insert into item select g, repeat('s', 1000) from generate_series(10, 1010) g");
  const os::Finished stopped = shop.freshet({"status", "--json"});
  const auto unhealthy = nlohmann::json::parse(stopped.out);
  EXPECT_EQ(stopped.status, 1);
  EXPECT_TRUE(unhealthy.at("leader").is_null());
  EXPECT_GT(unhealthy.at("lag_bytes"), 1'000'000);
  EXPECT_GT(unhealthy.at("retained_log_bytes"), 1'000'000);
}

TEST(Purge, DropsOneRulesKeysAndGuardsWithNoFollower) {
  Shop shop;
  shop.configure(rule("item:{id}", "'item'", "name = 'items'") + rule("other:{id}", "'other'"));
  shop.put(kShopKeys);
  shop.put({model::guard_key("item:5")});
  EXPECT_EQ(shop.succeed({"purge", "items"}), "Dropped 4 keys of \"items\".\n");
  EXPECT_THAT(shop.keys(), ElementsAre("item:1:lock", "other:1", "session:1"));
  // What it has told the leader expires by itself.
  EXPECT_GT(shop.cache().call({"PTTL", "freshet:freshet:questions"}).integer, 0);
  EXPECT_EQ(shop.cache().call({"DBSIZE"}).integer, 4);
}

TEST(DryRun, PrintsChangesWithTheirKeysAndTouchesNothing) {
  Shop shop;
  shop.configure(kShopRules + rule("list:{id}:{*}", "'other'"));
  shop.succeed({"setup"});
  shop.put(kShopKeys);
  const std::string slots = "select string_agg(slot_name || confirmed_flush_lsn, ',') from pg_replication_slots";
  const std::string before = shop.value(slots);
  shop.start({"--dry-run"});
  shop.sql("update item set id = 3 where id = 1; delete from other");
  EXPECT_TRUE(shop.follower().logs("update public.item -> \"item:1\", \"item:3\"\n"));
  EXPECT_TRUE(shop.follower().logs("delete public.other -> \"list:1:\" then /.*/, \"other:1\"\n"));
  shop.stop();
  EXPECT_TRUE(eventually([&] { return shop.value(slots) == before; }));
  EXPECT_EQ(shop.cache().call({"DBSIZE"}).integer, 6);
}

}  // namespace
}  // namespace freshet::support
