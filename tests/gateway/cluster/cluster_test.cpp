#include <freshet/strategies.h>

#include <deque>
#include <nlohmann/json.hpp>
#include <set>

#include "model/guard.h"
#include "support/labels.h"
#include "support/library.h"
#include "support/servers/redis_cluster.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;

/// A site in front of a cluster. With three shards, "b" is on the first, "c" on the second and "a" on the third.
struct ClusterSite {
  explicit ClusterSite(const std::string& rules, std::size_t replicas = 0) : cluster({.replicas = replicas}) {
    site.servers().redis_url = cluster.url();
    site.serve(rules);
  }

  std::size_t shard_of(const std::string& key) const { return cluster.owner_of(model::key_slot(key)); }
  std::string stored(const std::string& key) { return spell_reply(cluster.primary(shard_of(key)).call({"GET", key})); }

  sandbox::RedisCluster cluster;
  Site site;
};

std::set<std::string> scan_all(RawClient& client, const std::string& glob) {
  std::set<std::string> keys;
  std::string cursor = "0";
  do {
    client.send({"SCAN", cursor, "MATCH", glob, "COUNT", "2"});
    const redis::Reply page = client.receive_reply();
    cursor = page.elements.at(0).text;
    for (const redis::Reply& key : page.elements.at(1).elements) keys.insert(key.text);
  } while (cursor != "0");
  return keys;
}

void expect_keys_of_one_server(RawClient& client) {
  EXPECT_THAT(client.pipeline({{"MSET", "a", "1", "b", "2", "c", "3"},
                               {"INCR", "a"},
                               {"MGET", "c", "none", "a", "b"},
                               {"EXISTS", "a", "b", "a", "none"},
                               {"KEYS", "[ab]"},
                               {"MSET", "a", "1", "{a}"}}),
              ElementsAre("OK", "2", R"(["3", nil, "2", "2"])", "3", R"(["b", "a"])", StartsWith("-ERR wrong number")));
  EXPECT_THAT(scan_all(client, "?"), ElementsAre("a", "b", "c"));
  EXPECT_THAT(client({"RENAME", "a", "b"}), StartsWith("-CROSSSLOT"));
  EXPECT_EQ(client({"OBJECT", "ENCODING", "a"}), bulk("int"));

  client.send({"SCRIPT", "LOAD", "return redis.call('GET', KEYS[1])"});
  const std::string sha = client.receive_reply().text;
  EXPECT_THAT(client.pipeline({{"EVALSHA", sha, "1", "b"}, {"EVALSHA", sha, "1", "c"}, {"SCRIPT", "EXISTS", sha, "0"}}),
              ElementsAre(bulk("2"), bulk("3"), "[1, 0]"));
  const std::string sha_of_return_1 = "e0e1f9fabfc9d4800c877a703b823ac0578ff8db";
  EXPECT_THAT(client.pipeline({{"EVAL", "return 1", "1", "a"},
                               {"EVALSHA", sha_of_return_1, "1", "b"},
                               {"EVALSHA", sha_of_return_1, "1", "b"}}),
              testing::Each("1"));
  const int before = std::stoi(client({"DBSIZE"}));
  EXPECT_EQ(client({"DEL", "a", "b", "c", "none"}), "3");
  EXPECT_EQ(std::stoi(client({"DBSIZE"})), before - 3);
}

void expect_connections_of_one_server(RawClient& client, RawClient& other) {
  EXPECT_THAT(client({"HELLO"}), HasSubstr("standalone"));
  EXPECT_THAT(client({"INFO"}), testing::AllOf(HasSubstr("_mode:standalone"), HasSubstr("cluster_enabled:0")));
  EXPECT_THAT(client({"CLUSTER", "SLOTS"}), HasSubstr("cluster support disabled"));
  EXPECT_THAT(client({"WAIT", "1", "0"}), HasSubstr("only one node"));

  for (const std::string key : {"a", "b"}) {
    EXPECT_THAT(client.pipeline({{"MULTI"}, {"SET", key, "1"}, {"GET", "item:1"}, {"INCR", key}, {"EXEC"}}),
                ElementsAre("OK", "QUEUED", "QUEUED", "QUEUED", R"([OK, "tea", 2])"));
  }
  EXPECT_THAT(client.pipeline({{"MULTI"}, {"INCR", "a"}, {"INCR", "b"}, {"EXEC"}, {"MULTI"}, {"EXEC"}, {"GET", "a"}}),
              ElementsAre("OK", "QUEUED", StartsWith("-CROSSSLOT"), StartsWith("-EXECABORT"), "OK", "[]", bulk("2")));
  EXPECT_THAT(client.pipeline({{"MULTI"}, {"PING"}, {"INCR", "a"}, {"EXEC"}, {"MULTI"}, {"PING"}, {"EXEC"}}),
              ElementsAre("OK", "QUEUED", "QUEUED", "[PONG, 3]", "OK", "QUEUED", "[PONG]"));
  EXPECT_THAT(client.pipeline({{"MULTI"}, {"DBSIZE"}, {"EXEC"}}),
              ElementsAre("OK", HasSubstr("every node"), StartsWith("-EXECABORT")));
  EXPECT_EQ(client({"WATCH", "c"}), "OK");
  EXPECT_EQ(other({"SET", "c", "theirs"}), "OK");
  EXPECT_THAT(client.pipeline({{"MULTI"}, {"SET", "c", "mine"}, {"EXEC"}}), ElementsAre("OK", "QUEUED", "nil"));

  client.send({"BLPOP", "{a}list", "0"});
  EXPECT_EQ(other({"RPUSH", "{a}list", "x"}), "1");
  EXPECT_EQ(client.receive(), R"(["{a}list", "x"])");
  EXPECT_EQ(client({"SUBSCRIBE", "news"}), R"(["subscribe", "news", 1])");
  other({"PUBLISH", "news", "hello"});
  EXPECT_EQ(client.receive(), R"(["message", "news", "hello"])");
}

LABEL_TEST({tsan});
TEST(OnCluster, PlainClientsSeeOneServer) {
  ClusterSite on(item_rule("item:{id}", kLoadName));
  RawClient client = on.site.client();
  RawClient other = on.site.client();
  expect_keys_of_one_server(client);
  expect_connections_of_one_server(client, other);

  // Half way through a move, and then with the gateway yet to hear of its end.
  const int slot = on.cluster.slot_of("b");
  EXPECT_EQ(other({"MSET", "{b}1", "1", "{b}2", "2"}), "OK");
  on.cluster.open_slot(slot, 2);
  on.cluster.move_key("{b}1", 2);
  EXPECT_THAT(other.pipeline({{"INCR", "{b}1"}, {"SET", "{b}3", "3"}, {"MGET", "{b}1", "{b}2", "{b}3"}}),
              ElementsAre("2", "OK", R"(["2", "2", "3"])"));
  for (const std::size_t shard : {0U, 1U, 2U})
    on.cluster.primary(shard).call({"ACL", "SETUSER", "reader", "on", ">secret", "~*", "+get"});
  EXPECT_THAT(on.site.client().pipeline({{"AUTH", "reader", "secret"}, {"GET", "{b}1"}}),
              ElementsAre("OK", testing::AllOf(StartsWith("-NOPERM"), HasSubstr("asking"))));
  on.cluster.close_slot(slot, 2);
  EXPECT_THAT(other.pipeline({{"MULTI"}, {"INCR", "{b}2"}, {"EXEC"}}), ElementsAre("OK", "QUEUED", "[3]"));

  // One key's commands keep their order while its slot moves.
  for (const std::string key : {"{a}count", "{c}count", "{d}count", "{e}count"}) {
    const std::size_t target = (on.shard_of(key) + 1) % 3;
    auto move = std::async(std::launch::async, [&] { on.cluster.move_slot(model::key_slot(key), target); });
    for (int count = 0; move.wait_for(Millis(0)) != std::future_status::ready;) {
      for (const std::string& reply : other.pipeline(std::vector<Keys>(50, {"INCR", key}))) {
        ASSERT_EQ(reply, std::to_string(++count));
      }
    }
    move.get();
  }
}

TEST(OnCluster, RulesWorkOnEveryShardAndWhileASlotMoves) {
  ClusterSite on(item_rule("item:{id}", kLoadName + kUpdateName + kBehind) +
                 item_rule("aside:{id}", "fill_window = '10m'") + item_rule("page:{id}:{*}"));
  EXPECT_THAT(on.site.servers().succeed({"check"}), HasSubstr("0 problems"));
  RawClient client = on.site.client();
  EXPECT_EQ(client({"FRESHET.FRESHNESS", "within", "60000"}), "OK");
  EXPECT_EQ(client({"MGET", "item:1", "item:2", "item:3", "a"}), R"(["tea", "pot", nil, nil])");

  // Only a hit can give this.
  on.cluster.primary(on.shard_of("item:2")).call({"SET", "item:2", "marked"});
  EXPECT_THAT(client.pipeline({{"GET", "item:2"}, {"MGET", "item:1", "item:2"}}),
              ElementsAre(bulk("marked"), R"(["tea", "marked"])"));
  EXPECT_THAT(client.pipeline({{"SET", "item:2", "pan"}, {"GET", "item:2"}, {"FRESHET.FLUSH"}}),
              ElementsAre("OK", bulk("pan"), "OK"));
  EXPECT_EQ(on.site.sql("select name from item where id = 2"), "pan");

  on.site.servers().sync();
  for (const std::string key : {"page:1:{a}", "page:1:{b}", "page:1:{c}", "page:2:{c}"}) {
    on.cluster.primary(on.shard_of(key)).call({"SET", key, "old"});
  }
  on.site.change("update item set name = 'mate' where id = 1");
  EXPECT_THAT(scan_all(client, "page:*"), ElementsAre("page:2:{c}"));
  EXPECT_EQ(client({"GET", "item:1"}), bulk("mate"));

  // A miss from during the move is still a suspect after it.
  const std::size_t target = on.cluster.add_shard();
  on.cluster.open_slot(on.cluster.slot_of("aside:1"), target);
  on.cluster.open_slot(on.cluster.slot_of("item:1"), target);
  on.cluster.move_key("item:1", target);
  EXPECT_THAT(client.pipeline({{"GET", "aside:1"}, {"GET", "item:1"}}), ElementsAre("nil", bulk("mate")));
  on.site.sql("update item set name = 'new' where id = 1");
  EXPECT_TRUE(eventually([&] { return on.cluster.primary(target).call({"KEYS", "item:*"}).elements.empty(); }));
  on.site.servers().expect_sync_to_time_out("finish the resharding");
  on.cluster.close_slot(on.cluster.slot_of("aside:1"), target);
  on.cluster.close_slot(on.cluster.slot_of("item:1"), target);
  on.site.servers().sync();
  // Until the gateway's slot map has the new shard, no watermark vouches for its keys, and a read loads the key anew.
  // So each try marks it again, and removes its guard, by which it could be a hit for its own age.
  EXPECT_TRUE(eventually([&] {
    on.cluster.primary(target).call({"UNLINK", model::guard_key("item:1")});
    on.cluster.primary(target).call({"SET", "item:1", "marked"});
    return client({"GET", "item:1"}) == bulk("marked");
  }));
  EXPECT_THAT(client.pipeline({{"GET", "aside:1"}, {"SET", "aside:1", "mate"}, {"SET", "aside:1", "new"}}),
              ElementsAre("nil", "OK", "OK"));
  EXPECT_EQ(on.stored("aside:1"), "nil");
  EXPECT_THAT(
      client.pipeline({{"GET", "aside:1"}, {"SET", "aside:1", "new"}, {"GET", "aside:1"}, {"DEL", "aside:1", "a"}}),
      ElementsAre("nil", "OK", bulk("new"), "1"));

  const nlohmann::json shards = nlohmann::json::parse(on.site.servers().succeed({"status", "--json"})).at("shards");
  EXPECT_EQ(shards.size(), 4);
  for (const nlohmann::json& shard : shards)
    EXPECT_TRUE(shard.at("watermark_age_ms").is_number() && shard.at("stray_slots") == 0) << shard;
  EXPECT_THAT(on.site.servers().succeed({"purge", "page:{id}:{*}"}), HasSubstr("Dropped 1 key"));
}

TEST(OnCluster, WritesActAsInRedisUnlessTheirRowHasChanged) {
  ClusterSite on(item_rule("item:{id}", "fill_window = '10m'"));
  on.site.sql("insert into item values (3, 'cup'), (4, 'jug')");
  RawClient client = on.site.client();
  EXPECT_THAT(client.pipeline({{"SET", "item:10", "a", "NX"},
                               {"SET", "item:10", "b", "NX"},
                               {"MSET", "item:11", "1", "item:12", "2", "a", "3"},
                               {"INCR", "item:11"},
                               {"MGET", "item:10", "item:11", "item:12", "a"},
                               {"HGETALL", "item:1"},
                               {"LRANGE", "item:2", "0", "-1"}}),
              ElementsAre("OK", "nil", "OK", "2", R"(["a", "2", "2", "3"])", "[]", "[]"));
  on.site.change("update item set name = 'new'");
  client.pipeline({{"HSET", "item:1", "name", "tea"},
                   {"MULTI"},
                   {"RPUSH", "item:2", "pot"},
                   {"EXEC"},
                   {"MSET", "item:3", "cup", "item:4", "jug", "item:13", "a"}});
  EXPECT_THAT(scan_all(client, "item:*"), ElementsAre("item:10", "item:11", "item:12", "item:13"));
  EXPECT_THAT(client.pipeline({{"HGETALL", "item:1"}, {"HSET", "item:1", "name", "new"}, {"HGETALL", "item:1"}}),
              ElementsAre("[]", "1", R"(["name", "new"])"));
}

TEST(OnCluster, TheLibraryIsNotFooledByAReplicaThatMissedADelete) {
  ClusterSite on(item_rule("item:{id}"), 1);
  const sql::Database database = patient_database(on.site.servers().source_url);
  Options options = patient_options(on.cluster.url());
  options.position = database.position_source();
  options.follower_wait = options.fill_wait;
  const Cache cache(options);
  const ReadOptions latest{.freshness = Freshness::latest()};
  const Keys keys{"item:1", "item:2", "item:3", "item:4", "item:5", "item:6", "item:7", "item:8"};
  const auto all = [](const std::string& value) {
    return [value](const std::vector<Miss>& misses) { return std::vector<Value>(misses.size(), value); };
  };
  cache.get_many(keys, all("old"), latest);
  EXPECT_TRUE(eventually(
      [&] { return cache.get_many(keys, all("loaded"), latest) == std::vector<Value>(keys.size(), "old"); }));

  SlowRead slow(cache, "item:9", returning("late"));
  on.site.change("insert into item values (9, 'new')");
  slow.finish();
  EXPECT_EQ(on.stored("item:9"), "nil");

  const std::size_t shard = on.shard_of("item:1");
  on.cluster.replica(shard).catch_up_with(on.cluster.primary(shard));
  on.cluster.replica(shard).hold_replication();
  on.site.change("update item set name = 'new' where id = 1");
  on.site.servers().follower().process().signal(SIGSTOP);
  on.cluster.kill_and_fail_over(shard);
  EXPECT_EQ(on.stored("item:1"), bulk("old"));
  EXPECT_TRUE(eventually([&] { return cache.get("item:1", returning("not yet")) == "old"; }));
  EXPECT_EQ(cache.get("item:1", returning("new"), latest), "new");

  on.site.servers().follower().process().signal(SIGCONT);
  on.site.servers().sync();
  EXPECT_EQ(on.stored("item:1"), "nil");

  // Whoever is left on a former primary is told, by the end of the connection. Subscribers are spread over the nodes.
  std::deque<RawClient> subscribers;
  const std::size_t other = (shard + 1) % 3;
  while (on.cluster.primary(other).call({"PUBSUB", "CHANNELS"}).elements.empty()) {
    subscribers.emplace_back(on.site.port())({"SUBSCRIBE", "news"});
  }
  on.cluster.fail_over(other);
  EXPECT_EQ(subscribers.back().receive(), "closed");

  const strategies::ClassicCache classic({.redis_url = on.cluster.url(),
                                          .strategy = strategies::Strategy::double_delete_queued,
                                          .redis_timeout = options.redis_timeout});
  for (const std::string key : {"a", "b", "c"}) {
    EXPECT_EQ(classic.get(key, returning("old")), "old");
    EXPECT_EQ(on.stored(key), bulk("old"));
    classic.write(key, [] { return "new"; });
    EXPECT_EQ(on.stored(key), "nil");
  }
}

}  // namespace
}  // namespace freshet::support
