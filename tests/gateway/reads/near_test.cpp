#include <fmt/core.h>

#include "reader/near/near_cache.h"
#include "support/gateway/http_client.h"
#include "support/labels.h"
#include "support/servers/redis_cluster.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;

LABEL_FILE({tsan});

/// What takes longer may only be the end of a copy.
constexpr Duration kHalfOfALife = reader::NearOptions().life / 2;

class NearGateway : public testing::Test {
 protected:
  NearGateway() { site.serve(rules("near = true\n"), "max_output = '4MB'"); }

  std::string rules(const std::string& near) const {
    return item_rule("item:{id}", near + kLoadName + kUpdateName) + item_rule("own:{id}", near) +
           item_rule("row:{id}", near + "format = 'hash'\nload = 'select id, name from item where id = :id'") +
           item_rule("far:{id}", kLoadName) + http.section();
  }

  double near_hits() const { return http.metric("freshet_near_hits_total").value(); }

  /// Sends `command` until it is a near hit, and returns the reply.
  std::string near_hit(RawClient& client, const Keys& command) const {
    std::string reply;
    EXPECT_TRUE(eventually([&] {
      const double before = near_hits();
      reply = client(command);
      return near_hits() > before;
    })) << command.at(0)
        << " " << command.at(1);
    return reply;
  }

  const HttpPort http;
  Site site;
};

TEST_F(NearGateway, ServesEveryKindOfReadAtEveryLevel) {
  RawClient client = site.client();
  EXPECT_EQ(near_hit(client, {"GET", "item:1"}), bulk("tea"));
  EXPECT_EQ(near_hit(client, {"MGET", "item:1", "item:9", "item:2", "item:1"}), R"(["tea", nil, "pot", "tea"])");
  EXPECT_EQ(near_hit(client, {"HGET", "row:1", "name"}), bulk("tea"));
  EXPECT_EQ(near_hit(client, {"HGETALL", "row:9"}), "[]");
  EXPECT_THAT(client({"GET", "row:1"}), StartsWith("-WRONGTYPE"));
  EXPECT_THAT(client.pipeline({{"GET", "own:1"}, {"SET", "own:1", "mine"}}), ElementsAre("nil", "OK"));
  EXPECT_EQ(near_hit(client, {"FRESHET.LEASE", "own:1"}), R"(["hit", "mine"])");
  EXPECT_THAT(client.pipeline({{"GET", "far:2"}, {"GET", "item:1"}, {"GET", "far:1"}, {"GET", "item:9"}, {"PING"}}),
              ElementsAre(bulk("pot"), bulk("tea"), bulk("tea"), "nil", "PONG"));

  for (const Keys& level : {Keys{"FRESHET.FRESHNESS", "within", "1000"}, {"FRESHET.FRESHNESS", "latest"}}) {
    EXPECT_EQ(client(level), "OK");
    EXPECT_EQ(near_hit(client, {"GET", "item:1"}), bulk("tea"));
    EXPECT_EQ(near_hit(client, {"GET", "own:1"}), bulk("mine"));
  }
  for (const char* name : {"cup", "mug", "jug"}) {
    near_hit(client, {"GET", "item:1"});
    site.sql(fmt::format("update item set name = '{}' where id = 1", name));
    EXPECT_EQ(client({"GET", "item:1"}), bulk(name));
  }

  // What the application has written after no miss meets no level that is asked for.
  RawClient usual = site.client();
  EXPECT_EQ(usual({"SET", "own:7", "lock"}), "OK");
  EXPECT_EQ(near_hit(usual, {"GET", "own:7"}), bulk("lock"));
  EXPECT_EQ(client({"FRESHET.FRESHNESS", "within", "1000"}), "OK");
  near_hit(client, {"GET", "item:1"});
  const double served = near_hits();
  EXPECT_EQ(client({"MGET", "item:1", "own:7"}), R"(["jug", nil])");
  EXPECT_EQ(near_hits(), served) << "Redis was asked for both.";
  EXPECT_EQ(client({"GET", "own:7"}), "nil");

  // The replies to one pipeline are more than max_output.
  EXPECT_EQ(usual({"SET", "own:8", std::string(400'000, 'x')}), "OK");
  const std::string large = near_hit(usual, {"GET", "own:8"});
  EXPECT_EQ(std::ranges::count(usual.pipeline(std::vector<Keys>(12, {"GET", "own:8"})), large), 12);

  site.configure(rules(""), "max_output = '4MB'");
  EXPECT_THAT(site.servers().follower().reload(), StartsWith("reloaded"));
  const double before = near_hits();
  EXPECT_EQ(usual({"GET", "own:7"}), bulk("lock"));
  EXPECT_EQ(near_hits(), before);
}

TEST_F(NearGateway, ItsOwnClientsWritesShowAtOnceAndOthersSoon) {
  RawClient reader = site.client();
  RawClient writer = site.client();
  for (const auto& [writes, next] : std::vector<std::pair<std::vector<Keys>, std::string>>{
           {{{"SET", "own:7", "2"}}, bulk("2")},
           {{{"INCR", "own:7"}}, bulk("2")},
           {{{"DEL", "own:7"}}, "nil"},
           {{{"PEXPIRE", "own:7", "0"}}, "nil"},
           {{{"EVAL", "return redis.call('INCRBY', KEYS[1], 2)", "1", "own:7"}}, bulk("3")},
           {{{"MULTI"}, {"INCR", "own:7"}, {"INCR", "own:7"}, {"EXEC"}}, bulk("3")},
           {{{"SWAPDB", "0", "1"}}, "nil"}}) {
    SCOPED_TRACE(writes.front().front());
    EXPECT_EQ(writer({"SET", "own:7", "1"}), "OK");
    EXPECT_EQ(near_hit(reader, {"GET", "own:7"}), bulk("1"));
    std::vector<Keys> commands = writes;
    commands.push_back({"GET", "own:7"});
    EXPECT_EQ(writer.pipeline(commands).back(), next);
    EXPECT_EQ(reader({"GET", "own:7"}), next);
  }
  site.servers().sync();

  near_hit(reader, {"GET", "item:1"});
  EXPECT_THAT(writer.pipeline({{"SET", "item:1", "cup"}, {"GET", "item:1"}}), ElementsAre("OK", bulk("cup")));
  near_hit(reader, {"GET", "item:1"});
  site.redis({"SET", "item:1", "another's"});
  EXPECT_TRUE(os::poll_until([&] { return reader({"GET", "item:1"}) == bulk("another's"); }, kHalfOfALife));
}

TEST_F(NearGateway, ACopyGoesOnlyToThoseWhoMayReadItsKey) {
  site.redis({"ACL", "SETUSER", "app", "on", ">secret", "~item:*", "+get"});
  site.redis({"ACL", "SETUSER", "narrow", "on", ">secret", "~item:1", "~item:2", "+get|item:1"});
  RawClient admin = site.client();
  RawClient app = site.client();
  RawClient narrow = site.client();
  EXPECT_EQ(narrow({"AUTH", "narrow", "secret"}), "OK");
  EXPECT_EQ(app({"AUTH", "app", "secret"}), "OK");
  near_hit(admin, {"HGETALL", "row:1"});
  EXPECT_EQ(near_hit(app, {"GET", "item:1"}), bulk("tea"));
  EXPECT_THAT(app({"HGETALL", "row:1"}), StartsWith("-NOPERM"));
  EXPECT_THAT(app({"MGET", "item:1"}), StartsWith("-NOPERM"));

  EXPECT_EQ(admin({"ACL", "SETUSER", "app", "resetkeys", "~item:2"}), "OK");
  EXPECT_THAT(app({"GET", "item:1"}), StartsWith("-NOPERM"));
  EXPECT_EQ(near_hit(app, {"GET", "item:2"}), bulk("pot"));
  EXPECT_THAT(narrow({"GET", "item:2"}), StartsWith("-NOPERM"));
  site.redis({"ACL", "SETUSER", "app", "-get"});
  EXPECT_TRUE(os::poll_until([&] { return app({"GET", "item:2"}).starts_with("-NOPERM"); }, kHalfOfALife));
}

TEST(NearGatewayOnACluster, ACopyGoesByTheRightsOnEveryNode) {
  sandbox::RedisCluster cluster({.shards = 2});
  const HttpPort http;
  Site site;
  site.servers().redis_url = cluster.url();
  for (std::size_t shard = 0; shard < 2; ++shard)
    cluster.primary(shard).call({"ACL", "SETUSER", "app", "on", ">secret", "~*", "+get"});
  site.serve(item_rule("item:{id}", "near = true\n" + kLoadName) + http.section());
  RawClient app = site.client();
  EXPECT_EQ(app({"AUTH", "app", "secret"}), "OK");
  std::set<std::size_t> shards;
  for (const std::string key : {"item:1", "item:2", "item:3"}) {
    if (!shards.insert(cluster.owner_of(cluster.slot_of(key))).second) continue;
    sandbox::RedisServer& owner = cluster.primary(cluster.owner_of(cluster.slot_of(key)));
    const std::optional<double> before = http.metric("freshet_near_hits_total");
    EXPECT_TRUE(eventually(
        [&] { return !app({"GET", key}).starts_with('-') && http.metric("freshet_near_hits_total") > before; }));
    owner.call({"ACL", "SETUSER", "app", "-get"});
    EXPECT_TRUE(os::poll_until([&] { return app({"GET", key}).starts_with("-NOPERM"); }, kHalfOfALife)) << key;
    owner.call({"ACL", "SETUSER", "app", "+get"});
  }
  EXPECT_EQ(shards.size(), 2);
}

}  // namespace
}  // namespace freshet::support
