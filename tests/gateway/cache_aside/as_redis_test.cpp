// On a cache-aside key the gateway is Redis, unless a change could have outdated the write.

#include <fmt/core.h>

#include <future>
#include <random>

#include "model/guard.h"
#include "redis/store/commands.h"
#include "support/labels.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;

// As Laravel's `add` does it.
const std::string kAddScript =
    "return redis.call('exists', KEYS[1]) < 1 and redis.call('setex', KEYS[1], 900, ARGV[1])";
const std::string kLongWindow = "fill_window = '10m'\n";

/// Waits until `time` has passed by Redis's clock.
void let_pass(Site& site, Millis time) {
  const auto clock = [&] { return redis::time_in(site.servers().cache().call({"TIME"})); };
  const Micros until = clock() + time + Millis(5);
  ASSERT_TRUE(eventually([&] { return clock() > until; }));
}

Keys with_key(Keys command, const std::string& key) {
  std::ranges::replace(command, std::string("KEY"), key);
  return command;
}

/// Logs in as a user who has no right to Freshet's keys.
RawClient restricted_client(Site& site) {
  site.redis({"ACL", "SETUSER", "app", "on", ">secret", "~item:*", "~banner", "+@all"});
  RawClient client = site.client();
  EXPECT_EQ(client({"AUTH", "app", "secret"}), "OK");
  return client;
}

LABEL_TEST({tsan});
TEST(AsRedis, RandomCommandsGetTheRepliesOfRedisWhileNoRowChanges) {
  Site site;
  site.serve(item_rule("item:{id}", kLongWindow));
  const std::vector<Keys> commands{{"GET", "KEY"},
                                   {"GET", "KEY"},
                                   {"SET", "KEY", "5"},
                                   {"SET", "KEY", "6", "NX"},
                                   {"SET", "KEY", "7", "XX", "GET"},
                                   {"SETNX", "KEY", "8"},
                                   {"GETSET", "KEY", "9"},
                                   {"SETEX", "KEY", "900", "1"},
                                   {"INCR", "KEY"},
                                   {"APPEND", "KEY", "0"},
                                   {"GETEX", "KEY", "EX", "900"},
                                   {"GETDEL", "KEY"},
                                   {"DEL", "KEY"},
                                   {"DEL", "KEY", "item:2"},
                                   {"UNLINK", "KEY"},
                                   {"MSET", "KEY", "2", "banner", "3"},
                                   {"MSETNX", "KEY", "2", "item:2", "3"},
                                   {"MGET", "KEY", "banner"},
                                   {"HSET", "KEY", "f", "v"},
                                   {"HSETNX", "KEY", "g", "w"},
                                   {"HGETALL", "KEY"},
                                   {"HDEL", "KEY", "f"},
                                   {"RPUSH", "KEY", "a"},
                                   {"LPOP", "KEY"},
                                   {"LRANGE", "KEY", "0", "-1"},
                                   {"SADD", "KEY", "a"},
                                   {"SMEMBERS", "KEY"},
                                   {"ZADD", "KEY", "NX", "1.5", "a"},
                                   {"ZSCORE", "KEY", "a"},
                                   {"RENAME", "KEY", "item:2"},
                                   {"COPY", "item:2", "KEY"},
                                   {"EXPIRE", "KEY", "900"},
                                   {"EXISTS", "KEY"},
                                   {"EVAL", kAddScript, "1", "KEY", "4"},
                                   {"SET", "KEY", "a", "EX", "0"}};
  std::mt19937 random(1);
  for (const auto& [protocol, restricted] : {std::pair("2", false), {"3", false}, {"3", true}}) {
    RawClient gateway = restricted ? restricted_client(site) : site.client();
    RawClient plain(site.servers().redis.port());
    plain({"SELECT", "1"});
    for (RawClient* client : {&gateway, &plain}) (*client)({"HELLO", protocol});
    for (int round = 0; round < 120; ++round) {
      std::vector<Keys> pipeline;
      for (auto count = 1 + random() % 4; count > 0; --count)
        pipeline.push_back(with_key(commands[random() % commands.size()], fmt::format("item:{}", 1 + random() % 3)));
      if (random() % 3 == 0) {
        pipeline.insert(pipeline.begin(), {"MULTI"});
        pipeline.push_back({"EXEC"});
      }
      ASSERT_EQ(gateway.pipeline(pipeline), plain.pipeline(pipeline)) << testing::PrintToString(pipeline);
    }
  }
}

class LockUnderARule : public BrandTest {};

TEST_P(LockUnderARule, GoesToExactlyOneClientAndCanBeTakenAgainAtOnce) {
  Site site(GetParam());
  site.serve(item_rule("item:{id}", kLongWindow) + item_rule("user:{name}", kLongWindow));
  for (const std::string key : {"item:1", "user:bob:lock", "item:1", "user:bob:lock"}) {
    std::vector<std::future<std::string>> replies;
    replies.reserve(10);
    for (int client = 0; client < 10; ++client) {
      replies.push_back(std::async(std::launch::async, [&, polls = client % 2 == 0] {
        RawClient own = site.client();
        if (polls) own({"GET", key});
        return own({"SET", key, "x", "NX"});
      }));
    }
    EXPECT_EQ(std::ranges::count_if(replies, [](auto& reply) { return reply.get() == "OK"; }), 1) << key;
    EXPECT_EQ(site.client()({"DEL", key}), "1");
  }
}

INSTANTIATE_TEST_SUITE_P(On, LockUnderARule, testing::Values(Brand::postgres, Brand::mariadb),
                         testing::PrintToStringParamName());

TEST(AsRedis, AWatchedKeyIsSetAtomicallyOrNotAtAll) {
  Site site;
  site.serve(item_rule("item:{id}", kLongWindow));
  site.client()({"SET", "item:1", "0"});
  const auto count_to_twenty = [&] {
    RawClient client = site.client();
    for (int done = 0; done < 20;) {
      const int seen = std::stoi(client.pipeline({{"WATCH", "item:1"}, {"GET", "item:1"}}).back().substr(1));
      done +=
          client.pipeline({{"MULTI"}, {"SET", "item:1", std::to_string(seen + 1)}, {"EXEC"}}).back() == "[OK]" ? 1 : 0;
    }
  };
  auto rival = std::async(std::launch::async, count_to_twenty);
  count_to_twenty();
  rival.get();
  EXPECT_EQ(site.redis({"GET", "item:1"}), bulk("40"));
}

TEST(AsRedis, OnlyAnAnswerToAMissTakesTheRulesTtlAndIsVouchedFor) {
  Site site;
  site.serve(item_rule("item:{id}", kLongWindow));
  RawClient client = site.client();
  client.pipeline({{"SET", "item:1", "session"},
                   {"GET", "item:2"},
                   {"INCR", "item:2"},
                   {"GETEX", "item:3", "PERSIST"},
                   {"SET", "item:3", "row"},
                   {"HGETALL", "item:4"},
                   {"HSET", "item:4", "a", "1"},
                   {"HSET", "item:4", "b", "2"}});
  for (const char* key : {"item:1", "item:2"}) EXPECT_EQ(site.redis({"TTL", key}), "-1") << key;
  for (const char* key : {"item:3", "item:4"}) EXPECT_GT(std::stoi(site.redis({"TTL", key})), 400) << key;
  EXPECT_EQ(client({"MGET", "item:1", "item:2", "item:3"}), R"(["session", "1", "row"])");

  RawClient strict = site.client();
  strict({"FRESHET.FRESHNESS", "within", "600000"});
  EXPECT_THAT(
      strict.pipeline({{"GET", "item:1"}, {"MGET", "item:2", "item:3"}, {"GET", "item:3"}, {"HGETALL", "item:4"}}),
      ElementsAre("nil", R"([nil, "row"])", bulk("row"), R"(["a", "1", "b", "2"])"));
  // Another client's write is no part of the answer, and a guard that is lost takes its word with it.
  site.client()({"HSET", "item:4", "c", "3"});
  site.redis({"DEL", model::guard_key("item:3"), model::guard_key("item:1")});
  EXPECT_THAT(strict.pipeline({{"HGETALL", "item:4"}, {"GET", "item:3"}, {"GET", "item:1"}}),
              ElementsAre("[]", "nil", "nil"));
  EXPECT_EQ(
      strict.pipeline({{"MULTI"}, {"HGET", "item:4", "a"}, {"GET", "item:1"}, {"HLEN", "item:4"}, {"EXEC"}}).back(),
      "[nil, nil, 3]");
  // The answer is not added to the value that was hidden.
  EXPECT_THAT(strict.pipeline({{"HSET", "item:4", "d", "4"}, {"HGETALL", "item:4"}}),
              ElementsAre("1", R"(["d", "4"])"));
}

TEST(AsRedis, AWriteThatFollowsNoMissIsStoredUnlessItsRowHasChangedLately) {
  Site site;
  site.serve(item_rule("item:{id}", kLongWindow) + item_rule("page:{id}:{*}", kLongWindow) +
             item_rule("brief:{id}", "fill_window = '200ms'"));
  RawClient client = site.client();
  EXPECT_THAT(client.pipeline({{"SET", "item:1", "a"}, {"GET", "item:1"}, {"SET", "item:1", "b"}, {"GET", "item:1"}}),
              ElementsAre("OK", bulk("a"), "OK", bulk("b")));
  site.change("update item set name = 'new' where id = 1");
  for (const char* key : {"item:1", "page:1:a", "item:2", "page:2:a"}) EXPECT_EQ(client({"SET", key, "c"}), "OK");
  EXPECT_EQ(site.servers().keys(), (Keys{"item:2", "page:2:a"}));
  let_pass(site, Millis(200));
  EXPECT_THAT(client.pipeline({{"SET", "brief:1", "c"}, {"EXISTS", "brief:1"}}), ElementsAre("OK", "1"));

  // A refresh that began before a change is not taken for the answer to a later miss.
  EXPECT_EQ(client({"GET", "item:2"}), bulk("c"));
  site.change("update item set name = 'new' where id = 2");
  EXPECT_EQ(site.client()({"GET", "item:2"}), "nil");
  EXPECT_THAT(client.pipeline({{"SET", "item:2", "pot"}, {"EXISTS", "item:2"}}), ElementsAre("OK", "0"));

  // Without the list of changes, every key may have changed.
  site.redis({"DEL", redis::changes_key(redis::watermark_key("freshet"))});
  EXPECT_THAT(client.pipeline({{"SET", "item:3", "c", "NX"}, {"EXISTS", "item:3"}}), ElementsAre("nil", "0"));
  site.change("update item set name = 'newer' where id = 2");
  EXPECT_THAT(client.pipeline({{"SET", "item:3", "c", "NX"}, {"EXISTS", "item:3"}}), ElementsAre("nil", "0"));
  EXPECT_TRUE(eventually([&] { return client({"SET", "brief:3", "c", "NX"}) == "OK"; }));
}

struct Fill {
  Keys read;
  Keys write;
  std::string kept;
  std::string lost;
};

const std::vector<Fill> kFills{{{"GET", "KEY"}, {"SET", "KEY", "v"}, "OK", "OK"},
                               {{"GET", "KEY"}, {"SET", "KEY", "v", "NX"}, "OK", "nil"},
                               {{"GETEX", "KEY", "EX", "900"}, {"SETNX", "KEY", "v"}, "1", "0"},
                               {{"GET", "KEY"}, {"MSETNX", "KEY", "v"}, "1", "0"},
                               {{"MGET", "KEY", "banner"}, {"MSET", "KEY", "v", "banner", "2"}, "OK", "OK"},
                               {{"GET", "KEY"}, {"EVAL", kAddScript, "1", "KEY", "v"}, "OK", "nil"},
                               {{"GET", "KEY"}, {"APPEND", "KEY", "v"}, "1", "1"},
                               {{"HGETALL", "KEY"}, {"HSET", "KEY", "f", "v"}, "1", "1"},
                               {{"HGET", "KEY", "f"}, {"HSETNX", "KEY", "f", "v"}, "1", "0"},
                               {{"LRANGE", "KEY", "0", "-1"}, {"RPUSH", "KEY", "a", "b"}, "2", "2"},
                               {{"SMEMBERS", "KEY"}, {"SADD", "KEY", "a"}, "1", "1"},
                               {{"ZRANGE", "KEY", "0", "-1"}, {"ZADD", "KEY", "1", "a"}, "1", "1"},
                               {{"GET", "KEY"}, {"COPY", "banner", "KEY", "REPLACE"}, "1", "1"},
                               // Of newer servers.
                               {{"GET", "KEY"}, {"MSETEX", "1", "KEY", "v", "EX", "900"}, "1", "1"},
                               {{"GET", "KEY"}, {"SET", "KEY", "v", "IFNE", "w"}, "OK", "nil"},
                               {{"HGETALL", "KEY"}, {"HSETEX", "KEY", "FNX", "FIELDS", "1", "f", "v"}, "1", "0"}};

LABEL_TEST({tsan, redis8});
TEST(AsRedis, NoCommandStoresAFillThatAChangeHasOvertaken) {
  Site site;
  site.serve(item_rule("item:{id}", kLongWindow));
  site.redis({"SET", "banner", "1"});
  std::vector<Fill> fills = kFills;
  std::erase_if(fills, [&, count = 0](const Fill& fill) mutable {
    return site.redis(with_key(fill.write, fmt::format("known:{}", ++count))).starts_with("-ERR");
  });
  ASSERT_GE(fills.size(), 13U);

  int id = 10;
  for (const auto& [restricted, in_transaction] :
       {std::pair(false, false), {false, true}, {true, false}, {true, true}}) {
    RawClient client = restricted ? restricted_client(site) : site.client();
    const auto send = [&, multi = in_transaction](const Keys& command, const std::string& key) {
      if (!multi) return client(with_key(command, key));
      const std::string reply = client.pipeline({{"MULTI"}, with_key(command, key), {"EXEC"}}).back();
      return reply.substr(1, reply.size() - 2);
    };
    const int first = id;
    for (const Fill& fill : fills) send(fill.read, fmt::format("item:{}", id++));
    site.change(fmt::format("insert into item select generate_series({}, {})", first, id - 1));
    id = first;
    for (const Fill& fill : fills) {
      const std::string key = fmt::format("item:{}", id++);
      SCOPED_TRACE(key + ' ' + testing::PrintToString(fill.write));
      EXPECT_EQ(send(fill.write, key), fill.lost);
      EXPECT_EQ(site.redis({"EXISTS", key}), "0");
      send(fill.read, key);
      EXPECT_EQ(send(fill.write, key), fill.kept);
      EXPECT_GT(std::stoi(site.redis({"TTL", key})), 400);
    }
  }
}

TEST(AsRedis, AnOvertakenFillLeavesNothingEvenOnceTheWindowHasPassed) {
  Site site;
  site.serve(item_rule("item:{id}", "fill_window = '400ms'"));
  RawClient client = site.client();
  client.pipeline({{"GET", "item:1"}, {"LRANGE", "item:2", "0", "-1"}});
  site.change("update item set name = 'new'");
  let_pass(site, Millis(400));
  EXPECT_THAT(site.client().pipeline({{"SET", "item:1", "tea"}, {"EXISTS", "item:1"}}), ElementsAre("OK", "0"));
  EXPECT_THAT(client.pipeline({{"RPUSH", "item:2", "a"}, {"RPUSH", "item:2", "b"}, {"EXISTS", "item:2"}}),
              ElementsAre("1", "1", "0"));
  EXPECT_THAT(client.pipeline({{"LRANGE", "item:2", "0", "-1"}, {"RPUSH", "item:2", "c"}, {"RPUSH", "item:2", "d"}}),
              ElementsAre("[]", "1", "2"));
}

TEST(AsRedis, AnOldWriteIsNotLeftAsTheAnswerToAnothersMiss) {
  Site site;
  site.serve(item_rule("item:{id}", kLongWindow));
  RawClient early = site.client();
  RawClient late = site.client();
  site.change("update item set name = 'new'");

  // The rest of a fill. The deletes are the follower's, without the wait for it.
  early.pipeline({{"LRANGE", "item:1", "0", "-1"}, {"RPUSH", "item:1", "a"}});
  site.redis({"UNLINK", model::guard_key("item:1"), "item:1"});
  late({"LRANGE", "item:1", "0", "-1"});
  EXPECT_EQ(early.pipeline({{"RPUSH", "item:1", "b"}, {"RPUSH", "item:1", "c"}, {"EXISTS", "item:1"}}).back(), "0");

  // Nothing tells this one from the answer, until that comes.
  late({"GET", "item:2"});
  early({"SET", "item:2", "pot"});
  EXPECT_THAT(late.pipeline({{"SET", "item:2", "new", "NX"}, {"GET", "item:2"}}), ElementsAre("nil", "nil"));
}

TEST(AsRedis, SortHasOnlyTheRightsOfItsUser) {
  Site site;
  site.serve(item_rule("item:{id}", kLongWindow));
  site.redis({"SET", "secret:a", "hidden"});
  EXPECT_THAT(
      restricted_client(site).pipeline({{"RPUSH", "item:1", "a"},
                                        {"SORT", "item:1", "BY", "nosort", "GET", "secret:*"},
                                        {"SORT", "item:1", "BY", "nosort", "GET", "secret:*", "STORE", "item:2"},
                                        {"EXISTS", "item:2"}}),
      ElementsAre("1", StartsWith("-"), StartsWith("-"), "0"));
}

TEST(AsRedis, AnEvictedCountOfMissesLetsNoOldRowIn) {
  constexpr int kRows = 20;
  Site site;
  site.serve(item_rule("item:{id}", kLongWindow));
  // Each command has a connection of its own, as from a large pool.
  const auto for_each_row = [&](const Keys& command) {
    for (int id = 10; id < 10 + kRows; ++id) site.client()(with_key(command, fmt::format("item:{}", id)));
  };
  for_each_row({"GET", "KEY"});
  site.change(fmt::format("insert into item select generate_series(10, {})", 9 + kRows));

  // Only the counts have a TTL, and so only they are evicted.
  site.redis({"CONFIG", "SET", "maxmemory-policy", "volatile-lru", "maxmemory", "1"});
  ASSERT_TRUE(eventually([&] { return site.redis({"KEYS", "freshet:m*"}) == "[]"; }));
  site.redis({"CONFIG", "SET", "maxmemory", "0"});
  for_each_row({"GET", "KEY"});
  for_each_row({"SET", "KEY", "old"});
  EXPECT_EQ(site.servers().keys(), Keys{});
  EXPECT_THAT(site.client().pipeline({{"GET", "item:1"}, {"SET", "item:1", "tea"}, {"GET", "item:1"}}),
              ElementsAre("nil", "OK", bulk("tea")));
}

TEST(AsRedis, DeletesWorkWhileRedisIsOutOfMemory) {
  Site site;
  site.serve(item_rule("item:{id}", kLongWindow));
  RawClient client = site.client();
  client.pipeline({{"SET", "item:1", "a"}, {"RPUSH", "item:2", "a"}});
  site.redis({"CONFIG", "SET", "maxmemory", "1"});
  EXPECT_THAT(client.pipeline({{"SET", "item:3", "a"}, {"DEL", "item:1"}, {"LPOP", "item:2"}}),
              ElementsAre(StartsWith("-OOM"), "1", bulk("a")));
  site.redis({"CONFIG", "SET", "maxmemory", "0"});
}

TEST(AsRedis, ATransactionCanMixARulesKeysWithOthersAndADeleteFindsTheKeyThatIsMeant) {
  Site site;
  site.serve(item_rule("item:{id}", kLongWindow) + item_rule("row:{id}", kLoadName));
  RawClient client = site.client();
  EXPECT_EQ(client.pipeline({{"MULTI"}, {"MSET", "item:7", "1", "banner", "2"}, {"EXPIRE", "item:7", "900"}, {"EXEC"}})
                .back(),
            "[OK, 1]");
  EXPECT_THAT(client.pipeline({{"INCR", "item:7"}, {"EXISTS", "item:007"}, {"GET", "banner"}}),
              ElementsAre("2", "0", bulk("2")));
  EXPECT_EQ(client.pipeline({{"MULTI"}, {"DEL", "item:007"}, {"EXEC"}}).back(), "[1]");
  EXPECT_EQ(site.servers().keys(), Keys{"banner"});

  // Only `load` fills its rule's keys, so a write there is never kept, and says so where it can.
  EXPECT_THAT(client.pipeline({{"SET", "row:1", "x", "NX"},
                               {"GET", "row:1"},
                               {"SETNX", "row:1", "x"},
                               {"GETSET", "row:1", "x"},
                               {"EXISTS", "row:1"}}),
              ElementsAre("nil", bulk("tea"), "0", bulk("tea"), "0"));
  EXPECT_EQ(client.pipeline({{"MULTI"}, {"MSET", "row:1", "x", "item:7", "3", "banner", "4"}, {"EXEC"}}).back(),
            "[OK]");
  EXPECT_EQ(site.redis({"MGET", "row:1", "item:7", "banner"}), R"([nil, "3", "4"])");
}

}  // namespace
}  // namespace freshet::support
