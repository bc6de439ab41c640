#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "redis/client/client.h"
#include "redis/store/commands.h"
#include "support/labels.h"
#include "support/servers/redis_calls.h"
#include "support/servers/redis_cluster.h"
#include "support/servers/redis_sentinel.h"
#include "support/shop_tables.h"
#include "support/site.h"

namespace freshet::support {
namespace {

const std::string kGroupRules = item_rule("page:{id}:{*}") + item_rule("search:{*}:{name}");
const Keys kGroupKeys{"page:1:a", "page:1:b", "page:2:a", "page:x:a", "search:a:b:tea", "search:a:pot"};
constexpr std::size_t kIndexedGroupKeys = 5;

/// Caches the keys straight in Redis, wherever their slots are, and fails the test unless a change drops just its own.
void expect_only_the_groups_to_go(Site& site) {
  redis::Client client(redis::Endpoint::parse(site.servers().redis_url), kPatience);
  redis::Pipeline set;
  redis::Pipeline exists;
  for (const std::string& key : kGroupKeys) {
    set.add({"SET", key, "cached"});
    exists.add({"EXISTS", key});
  }
  client.run(set);
  site.change("update item set name = 'urn' where id = 1; update item set name = 'tea' where id = 1");
  const std::vector<redis::Reply> replies = client.run(exists);
  Keys gone;
  for (std::size_t index = 0; index < replies.size(); ++index) {
    if (replies[index].integer == 0) gone.push_back(kGroupKeys[index]);
  }
  EXPECT_THAT(gone, ElementsAre("page:1:a", "page:1:b", "search:a:b:tea"));
}

class GroupsOfKeys : public BrandTest {};
INSTANTIATE_TEST_SUITE_P(On, GroupsOfKeys, kEveryBrand, testing::PrintToStringParamName());

LABEL_TEST({tsan});
TEST_P(GroupsOfKeys, GoWithoutAScanWhoeverWroteThemAndSoDoTruncateAndPurge) {
  Site site(GetParam());
  BaseDeployment& servers = site.servers();
  site.serve(kGroupRules + item_rule("loaded:{id}:{*}", kLoadName));
  servers.await_index(0);
  const int scans = calls_of(servers.redis, "scan");
  EXPECT_EQ(site.client()({"MGET", "loaded:1:a", "loaded:2:a"}), R"(["tea", "pot"])");
  expect_only_the_groups_to_go(site);
  EXPECT_THAT(servers.missing({"loaded:1:a", "loaded:2:a"}), ElementsAre("loaded:1:a"));

  servers.put(kGroupKeys);
  servers.await_index(kIndexedGroupKeys + 1);
  EXPECT_THAT(servers.succeed({"status"}), HasSubstr("key index     6 keys of 3 rules"));
  EXPECT_THAT(servers.succeed({"purge", "page:{id}:{*}"}), StartsWith("Dropped 3 keys"));
  EXPECT_THAT(servers.missing(kGroupKeys), ElementsAre("page:1:a", "page:1:b", "page:2:a"));

  // MySQL logs it as DDL, which calls for a purge.
  servers.put(kGroupKeys);
  site.change("truncate table item");
  EXPECT_THAT(servers.keys(), ElementsAre("page:x:a"));
  EXPECT_EQ(calls_of(servers.redis, "scan"), scans);
}

TEST(GroupsOfKeysOn, AStatementOfThousandsOfRowsStayIfTheirRowDid) {
  Site site;
  site.sql("insert into item select n, 'name' from generate_series(3, 5000) n");
  site.serve(rule("page:{id}:{*}", "'item'", "delete_again = '50ms'"));
  site.servers().put({"page:1:a", "page:2:a", "page:5000:a"});
  site.servers().await_index(3);
  site.change("update item set name = 'new' where id > 1");
  const model::Offset applied = site.servers().watermark().applied;
  ASSERT_TRUE(eventually([&] { return site.servers().watermark().resume >= applied; }));
  EXPECT_THAT(site.servers().keys(), ElementsAre("page:1:a"));
}

TEST(GroupsOfKeysOn, ARedisThatWillNotTrackAreSweptAndStatusSaysSoUntilItWill) {
  Site site;
  BaseDeployment& servers = site.servers();
  site.serve(kGroupRules);
  servers.await_index(0);
  servers.redis.call({"ACL", "SETUSER", "default", "-client|tracking"});
  servers.redis.call({"CLIENT", "KILL", "TYPE", "pubsub"});
  expect_only_the_groups_to_go(site);
  const os::Finished status = servers.freshet({"status", "--json"});
  EXPECT_EQ(status.status, 1);
  const nlohmann::json report = nlohmann::json::parse(status.out);
  EXPECT_EQ(report["index"]["fallbacks"]["untracked"], 2);
  EXPECT_THAT(report["problems"][0].get<std::string>(), HasSubstr("and 1 other rule go by slow sweeps"));
  EXPECT_TRUE(servers.follower().logs("refused CLIENT TRACKING"));
  EXPECT_THAT(servers.succeed({"check"}), HasSubstr("Allow this user +hello +client|tracking"));
  EXPECT_THAT(servers.succeed({"purge", "page:{id}:{*}"}), StartsWith("Dropped 1 key "));

  servers.redis.call({"ACL", "SETUSER", "default", "+client|tracking"});
  servers.await_index(1);
  servers.succeed({"status"});
  EXPECT_THAT(servers.succeed({"check"}), testing::Not(HasSubstr("cannot be tracked")));
  EXPECT_EQ(servers.watermark().term, 1);
}

TEST(GroupsOfKeysOn, TooLittleMemoryAreSweptAndStatusSaysSo) {
  Site site;
  BaseDeployment& servers = site.servers();
  servers.redis_settings = "index_memory = '1MB'";
  site.serve(kGroupRules);
  servers.await_index(0);
  servers.put(numbered_keys("page:2:", 0, 30'000));
  expect_only_the_groups_to_go(site);
  EXPECT_THAT(servers.freshet({"status"}).out,
              HasSubstr(R"(problem: the keys of "page:{id}:{*}" go by slow sweeps, since they are too many)"));
}

TEST(GroupsOfKeysOn, ARedisThatEvictsOrHasOtherDatabasesAreForgotten) {
  Site site(Brand::postgres, {.redis = {.arguments = {"--maxmemory-policy", "volatile-ttl"}}});
  BaseDeployment& servers = site.servers();
  site.serve(kGroupRules);
  redis::Connection other(redis::Endpoint::parse(servers.redis.url(1)), kPatience);
  other.call({"SET", "page:1:elsewhere", "1"});
  for (const std::string& key : numbered_keys("page:2:", 0, 50))
    servers.cache().call({"SET", key, std::string(1U << 20U, 'x'), "EX", "3600"});
  servers.await_index(50);
  servers.cache().call({"CONFIG", "SET", "maxmemory", "20mb"});
  ASSERT_TRUE(eventually([&] { return servers.keys().size() < 20; }));
  ASSERT_TRUE(eventually([&] { return servers.watermark().index.keys == servers.keys().size(); }));
  servers.cache().call({"CONFIG", "SET", "maxmemory", "0"});
  expect_only_the_groups_to_go(site);
  EXPECT_EQ(other.call({"GET", "page:1:elsewhere"}).text, "1");
}

TEST(GroupsOfKeysOn, ANewLeaderGoForChangesThatCameBeforeItsIndex) {
  Site site;
  BaseDeployment& servers = site.servers();
  site.serve(kGroupRules);
  servers.stop();
  servers.put(kGroupKeys);
  site.sql("update item set name = name where id = 2");
  servers.start();
  servers.sync();
  EXPECT_THAT(servers.missing(kGroupKeys), ElementsAre("page:2:a", "search:a:pot"));
  servers.await_index(kIndexedGroupKeys - 2);
}

TEST(GroupsOfKeysOn, SentinelGoOnThePromotedReplica) {
  sandbox::RedisSentinel sentinel;
  Site site;
  site.servers().redis_url = sentinel.url();
  site.serve(kGroupRules);
  expect_only_the_groups_to_go(site);
  sentinel.await_replica();
  sentinel.kill_and_fail_over();
  site.servers().await_index(2);
  const int scans = calls_of(sentinel.primary(), "scan");
  expect_only_the_groups_to_go(site);
  EXPECT_EQ(calls_of(sentinel.primary(), "scan"), scans);
}

TEST(GroupsOfKeysOn, AClusterGoBeforeDuringAndAfterAMoveOfTheirSlot) {
  sandbox::RedisCluster cluster({.shards = 2, .node_timeout = Millis(15'000)});
  Site site;
  site.servers().redis_url = cluster.url();
  site.serve(kGroupRules);
  site.servers().await_index(0);
  const int scans = calls_of(cluster.primary(0), "scan");
  expect_only_the_groups_to_go(site);

  const int slot = cluster.slot_of("page:1:a");
  const std::size_t from = cluster.owner_of(slot);
  cluster.primary(from).call({"SET", "page:1:a", "cached"});
  cluster.open_slot(slot, 1 - from);
  cluster.move_key("page:1:a", 1 - from);
  site.sql("update item set name = name where id = 1");
  const auto is_gone = [&] {
    return cluster.primary(1 - from).call({"CLUSTER", "COUNTKEYSINSLOT", std::to_string(slot)}).integer == 0;
  };
  EXPECT_TRUE(eventually(is_gone));
  EXPECT_EQ(calls_of(cluster.primary(0), "scan"), scans);

  cluster.close_slot(slot, 1 - from);
  site.servers().sync();
  expect_only_the_groups_to_go(site);
}

}  // namespace
}  // namespace freshet::support
