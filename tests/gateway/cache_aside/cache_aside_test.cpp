#include <csignal>

#include "model/guard.h"
#include "support/labels.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;

LABEL_SUITE({quick});
TEST(CacheAside, StoresOnlyAValueThatNoChangeHasOvertaken) {
  Site site;
  site.serve(item_rule("item:{id}", "ttl = '100s'\nfill_window = '10m'"));
  const net::ReservedPort port;
  const auto other = site.start_another(port);
  RawClient a = site.client();
  RawClient b(port.number());
  // A miss on one gateway can be answered on another, and gets the rule's TTL unless it has its own.
  EXPECT_EQ(a({"MGET", "item:1", "item:2"}), "[nil, nil]");
  EXPECT_THAT(b.pipeline({{"SET", "item:1", "tea"}, {"SETEX", "item:2", "5000", "pot"}, {"MGET", "item:1", "item:2"}}),
              ElementsAre("OK", "OK", R"(["tea", "pot"])"));
  EXPECT_THAT(std::stoi(site.redis({"TTL", "item:1"})), testing::AllOf(testing::Gt(30), testing::Le(100)));
  EXPECT_GT(std::stoi(site.redis({"TTL", "item:2"})), 4000);

  EXPECT_EQ(a({"DEL", "item:1"}), "1");
  EXPECT_EQ(a({"GET", "item:1"}), "nil");
  site.change("update item set name = 'new' where id = 1");
  EXPECT_EQ(b({"GET", "item:1"}), "nil");
  EXPECT_EQ(b({"SET", "item:1", "new"}), "OK");
  EXPECT_EQ(a({"SET", "item:1", "tea"}), "OK");
  EXPECT_EQ(site.servers().keys(), Keys{"item:2"});
  EXPECT_THAT(b.pipeline({{"GET", "item:1"}, {"SET", "item:1", "new"}, {"GET", "item:1"}}),
              ElementsAre("nil", "OK", bulk("new")));

  // So soon after the change, a write that answers no miss may be the old row, unless it is the same.
  EXPECT_THAT(
      a.pipeline({{"SET", "item:1", "new"}, {"EXISTS", "item:1"}, {"SET", "item:1", "tea"}, {"EXISTS", "item:1"}}),
      ElementsAre("OK", "1", "OK", "0"));
}

TEST(CacheAside, AnApplicationsDeleteStopsAFillOnlyIfARowHasChanged) {
  Site site;
  const net::ReservedPort port;
  site.serve(item_rule("item:{id}", "fill_window = '10m'"));
  RawClient reader = site.client();
  RawClient writer = site.client();
  EXPECT_EQ(reader({"GET", "item:1"}), "nil");
  EXPECT_EQ(writer({"DEL", "item:1"}), "0");
  EXPECT_THAT(reader.pipeline({{"SET", "item:1", "tea"}, {"GET", "item:1"}}), ElementsAre("OK", bulk("tea")));

  // The follower has yet to hear of this change.
  const auto other = site.start_another(port);
  RawClient slow(port.number());
  EXPECT_EQ(slow({"GET", "item:2"}), "nil");
  site.servers().follower().process().signal(SIGSTOP);
  site.sql("update item set name = 'new' where id = 2");
  EXPECT_EQ(RawClient(port.number())({"DEL", "item:2"}), "0");
  EXPECT_THAT(slow.pipeline({{"SET", "item:2", "pot"}, {"EXISTS", "item:2"}}), ElementsAre("OK", "0"));
  site.servers().follower().process().signal(SIGCONT);
}

TEST(CacheAside, AKeyWhoseMissesAlwaysOverlapDoesNotStarve) {
  Site site;
  site.serve(item_rule("item:{id}", "fill_window = '10m'") + item_rule("brief:{id}", "fill_window = '300ms'"));
  RawClient client = site.client();
  client.pipeline({{"GET", "item:1"}, {"GET", "item:1"}, {"GET", "brief:1"}});
  site.change("update item set name = 'new'");
  // Two of these could be the old misses' answers, but not all three.
  for (const char* stored : {"0", "0", "1"}) {
    EXPECT_THAT(client.pipeline({{"GET", "item:1"}, {"SET", "item:1", "new"}, {"EXISTS", "item:1"}}),
                ElementsAre("nil", "OK", stored));
  }
  // Values that always differ are stored once the old miss is too old.
  int serial = 0;
  EXPECT_TRUE(eventually([&] {
    return client.pipeline({{"GET", "brief:1"}, {"SET", "brief:1", std::to_string(++serial)}, {"EXISTS", "brief:1"}})
               .back() == "1";
  }));
}

TEST(CacheAside, HasTheRepliesOfRedis) {
  Site site;
  site.serve(item_rule("item:{id}"));
  RawClient client = site.client();
  const std::vector<std::pair<Keys, std::string>> transcript{
      {{"SET", "item:1", "a", "XX"}, "nil"},
      {{"GET", "item:1"}, "nil"},
      {{"SET", "item:1", "5", "nx", "PX", "900000"}, "OK"},
      {{"SET", "item:1", "b", "NX"}, "nil"},
      {{"SETNX", "item:1", "b"}, "0"},
      {{"INCR", "item:1"}, "6"},
      {{"EVAL", "return redis.call('INCR', KEYS[1])", "1", "item:1"}, "7"},
      {{"GETSET", "item:1", "c"}, bulk("7")},
      {{"SET", "item:1", "a", "NX", "XX"}, "-ERR syntax error"},
      {{"SET", "item:1", "a", "EX", "0"}, "-ERR invalid expire time in 'set' command"},
      {{"SET", "item:1", "a", "EX", "soon"}, "-ERR value is not an integer or out of range"},
      {{"GET", "item:1", "more"}, "-ERR wrong number of arguments for 'get' command"},
      {{"HSET", "item:2", "f", "v"}, "1"},
      {{"HGETALL", "item:2"}, R"(["f", "v"])"},
      {{"GET", "item:2"}, "-WRONGTYPE Operation against a key holding the wrong kind of value"},
      {{"MSET", "item:1:lock", "held", "item:3", "unasked"}, "OK"},
      {{"MGET", "item:1:lock", "item:3"}, R"(["held", "unasked"])"},
      {{"SELECT", "1"}, "OK"},
      {{"SET", "item:4", "another database's"}, "OK"},
      {{"GET", "item:4"}, bulk("another database's")}};
  for (const auto& [command, reply] : transcript) EXPECT_EQ(client(command), reply) << testing::PrintToString(command);
}

TEST(CacheAside, LeasesLetAClientSayWhichMissItAnswers) {
  Site site;
  site.serve(item_rule("item:{id}", "fill_window = '10m'") + item_rule("row:{id}", kLoadName));
  RawClient client = site.client();
  const auto lease = [&] {
    client.send({"FRESHET.LEASE", "item:1"});
    const redis::Reply reply = client.receive_reply();
    EXPECT_EQ(reply.elements.at(0).text, "lease");
    return reply.elements.at(1).text;
  };
  client({"GET", "item:1"});
  const std::string overtaken = lease();
  EXPECT_EQ(client({"FRESHET.LEASE", "item:1"}), R"(["wait", 10])");
  site.change("update item set name = 'new'");
  const std::string current = lease();
  EXPECT_EQ(client({"FRESHET.FILL", "item:1", overtaken, "tea"}), "0");
  EXPECT_EQ(client({"FRESHET.FILL", "item:1", current, "new", "9000000"}), "1");
  EXPECT_EQ(client({"FRESHET.LEASE", "item:1"}), R"(["hit", "new"])");
  EXPECT_GT(std::stoi(site.redis({"TTL", "item:1"})), 8000);

  client({"GET", "row:9"});
  EXPECT_EQ(client({"FRESHET.LEASE", "row:9"}), R"(["hit", nil])");
  EXPECT_EQ(client({"FRESHET.FILL", "row:9", std::string(model::kNoRow), "forged"}), "0");
  EXPECT_THAT(client({"FRESHET.LEASE", "other"}), StartsWith("-ERR no rule matches"));
  EXPECT_THAT(client({"FRESHET.FILL", "item:1"}), StartsWith("-ERR wrong number of arguments"));
}

TEST(GatewayTransaction, ServesRulesKeysJustAfterExecAndRefusesSqlWrites) {
  Site site;
  site.serve(item_rule("own:{id}", "fill_window = '10m'") +
             item_rule("item:{id}", kLoadName + kUpdateName + kDeleteItem));
  RawClient client = site.client();
  const auto transaction = [&](std::vector<Keys> commands) {
    commands.insert(commands.begin(), {"MULTI"});
    commands.push_back({"EXEC"});
    return client.pipeline(commands);
  };
  EXPECT_EQ(transaction({{"GET", "item:1"}, {"INCR", "n"}, {"MGET", "own:1", "own:2"}, {"INCR", "n"}}).back(),
            R"(["tea", 1, [nil, nil], 2])");
  site.change("update item set name = 'new' where id = 2");
  EXPECT_THAT(transaction({{"SET", "own:1", "tea"}, {"SET", "own:2", "pot"}}),
              ElementsAre("OK", "QUEUED", "QUEUED", "[OK, OK]"));
  EXPECT_EQ(site.redis({"MGET", "own:1", "own:2"}), R"(["tea", nil])");

  EXPECT_EQ(transaction({{"DEL", "own:3"}, {"RPUSH", "own:3", "a"}, {"EXPIRE", "own:3", "900"}}).back(), "[0, 1, 1]");
  client({"GET", "own:4"});
  EXPECT_EQ(transaction({{"SET", "own:4", "a"}, {"EXPIRE", "own:4", "900"}}).back(), "[OK, 1]");
  for (const char* key : {"own:3", "own:4"}) EXPECT_GT(std::stoi(site.redis({"TTL", key})), 800);
  EXPECT_EQ(transaction({{"GET", "own:4"}, {"APPEND", "own:4", "b"}}).back(), R"(["a", 2])");
  EXPECT_EQ(transaction({{"MGET", "item:1", "own:4", "n"}, {"DEL", "own:004"}}).back(), R"([["tea", "ab", "2"], 1])");

  for (const Keys& write : std::vector<Keys>{
           {"SET", "item:1", "x"}, {"DEL", "item:1"}, {"APPEND", "item:1", "x"}, {"EVAL", "return 1", "1", "item:1"}}) {
    EXPECT_THAT(transaction({{"INCR", "n"}, write}),
                ElementsAre("OK", "QUEUED", StartsWith("-ERR"), StartsWith("-EXECABORT")))
        << write[0];
  }
  EXPECT_THAT(transaction({{"SELECT", "99"}, {"SET", "item:1", "x"}}).back(), StartsWith("-EXECABORT"));
  client.pipeline({{"WATCH", "n"}, {"INCR", "n"}});
  EXPECT_EQ(transaction({{"DEL", "own:1"}}).back(), "nil");
  client.pipeline({{"MULTI"}, {"DEL", "own:1"}, {"DISCARD"}});
  EXPECT_EQ(client({"MGET", "n", "own:1", "item:1"}), R"(["3", "tea", "tea"])");
  EXPECT_EQ(transaction({{"SELECT", "1"}}).back(), "[OK]");
  EXPECT_EQ(client({"GET", "item:1"}), "nil");
}

}  // namespace
}  // namespace freshet::support
