#include <fmt/core.h>

#include <random>

#include "support/labels.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;

/// In each, K stands for a key, V for a value, and N for a small number.
const Keys kCommandForms{"GET K",
                         "SET K V",
                         "SET K V NX",
                         "SET K V GET",
                         "SET K V EX V",
                         "SETEX K 9999 V",
                         "MGET K K K",
                         "MSET K V K V",
                         "MSET K V K",
                         "DEL K K",
                         "UNLINK K",
                         "INCR K",
                         "INCRBYFLOAT K 1.5",
                         "APPEND K V",
                         "EXISTS K",
                         "TYPE K",
                         "RENAME K K",
                         "HSET K V V",
                         "HGET K V",
                         "HGETALL K",
                         "HMGET K V V",
                         "LPUSH K V V",
                         "LRANGE K 0 -1",
                         "LPOP K N",
                         "BLPOP K 0.001",
                         "ZADD K N V",
                         "ZRANGE K 0 -1 WITHSCORES",
                         "ZSCORE K V",
                         "SADD K N",
                         "SMEMBERS K",
                         "PING",
                         "PING V",
                         "ECHO V",
                         "GET",
                         "NOSUCH V",
                         "SELECT N",
                         "SELECT V",
                         "MULTI",
                         "EXEC",
                         "EXEC",
                         "EXEC",
                         "DISCARD",
                         "WATCH K",
                         "UNWATCH",
                         "EVAL return{1,'a',{2.5,false},redis.call('exists',KEYS[1])} 1 K",
                         "EVAL redis.setresp(3);return{double=0.5} 0",
                         "EVALSHA V 0",
                         "CLIENT SETNAME V",
                         "CLIENT GETNAME",
                         "CLIENT SETINFO lib-name x",
                         "CLIENT NOSUCH",
                         "PUBLISH K V",
                         "WAIT 0 1",
                         "CONFIG GET appendonly",
                         "DBSIZE V"};

Keys random_command(std::mt19937& random) {
  const Keys keys{"a", "b", "c", "item:x", "item:1:lock", "*", std::string("\0\r\n", 3), ""};
  const Keys values{
      "1", "-7", "word", "", "two words", std::string("\0\xff", 2), "\"'\\", "+OK\r\n", std::string(70'000, 'x')};
  Keys command;
  for (const std::string_view word : split(kCommandForms[random() % kCommandForms.size()], ' ')) {
    command.emplace_back(word == "K"   ? keys[random() % keys.size()]
                         : word == "V" ? values[random() % values.size()]
                         : word == "N" ? std::to_string(random() % 3)
                                       : std::string(word));
  }
  // An expiry could fall between the two servers' replies, and a login is limited in length.
  if (command.size() > 3 && command[3] == "EX" && command[4] == "1") command[4] = "9999";
  if (command[0] == "SELECT" || command[0] == "CLIENT")
    command.back().resize(std::min<std::size_t>(command.back().size(), 100));
  return command;
}

LABEL_TEST({quick});
TEST(Passthrough, GivesTheRepliesOfRedisInBothProtocols) {
  Site site;
  site.serve(item_rule("item:{id}", kLoadName + kUpdateName));
  const sandbox::RedisServer twin;
  for (unsigned seed = 0; seed < 24; ++seed) {
    std::mt19937 random(seed);
    std::array clients{site.client(), RawClient(twin.port())};
    for (RawClient& client : clients) client({"HELLO", seed % 2 == 0 ? "2" : "3"});
    for (int round = 0; round < 12; ++round) {
      std::vector<Keys> commands(1 + random() % 20);
      for (Keys& command : commands) command = random_command(random);
      for (RawClient& client : clients) client.send_all(commands);
      for (const Keys& command : commands) {
        const redis::Reply got = clients[0].receive_reply();
        const redis::Reply wanted = clients[1].receive_reply();
        // The order of a large hash differs from server to server.
        const auto sorted = [](const redis::Reply& reply) {
          std::string text = spell_reply(reply);
          std::ranges::sort(text);
          return text;
        };
        const bool has_order = command[0] != "HGETALL" && command[0] != "EXEC";
        ASSERT_TRUE(got == wanted || (!has_order && got.type == wanted.type && sorted(got) == sorted(wanted)))
            << "seed " << seed << ": " << quoted(join(command, " ")) << " gave " << quoted(spell_reply(got)) << ", not "
            << quoted(spell_reply(wanted));
      }
    }
  }
}

TEST(Passthrough, CarriesWhatRedisSendsUnasked) {
  Site site;
  site.serve(item_rule("item:{id}", kLoadName));
  for (const std::string protocol : {"2", "3"}) {
    std::array<Keys, 2> heard;
    for (std::size_t side = 0; side < 2; ++side) {
      RawClient client(side == 0 ? site.port() : site.servers().redis.port());
      const auto hear = [&](int count) {
        while (count-- > 0) heard[side].push_back(client.receive());
      };
      client({"HELLO", protocol});
      client.send_all({{"UNSUBSCRIBE"},
                       {"SUBSCRIBE"},
                       {"SUBSCRIBE", "a", "a"},
                       {"PSUBSCRIBE", "b*"},
                       {"SSUBSCRIBE", "c"},
                       {"PING"},
                       {"GET", "x"}});
      hear(8);
      for (const char* channel : {"a", "b1"}) site.redis({"PUBLISH", channel, "subscribe"});
      site.redis({"SPUBLISH", "c", "message"});
      hear(3);
      client.send_all({{"PUNSUBSCRIBE"},
                       {"UNSUBSCRIBE", "x", "a"},
                       {"SUNSUBSCRIBE"},
                       {"DEL", "list"},
                       {"RPUSH", "list", "message", "a", "b"},
                       {"LRANGE", "list", "0", "-1"},
                       {"CLIENT", "REPLY", "SKIP"},
                       {"PING", "skipped"},
                       {"CLIENT", "REPLY", "OFF"},
                       {"PING", "muted"},
                       {"CLIENT", "REPLY", "ON"},
                       {"SUBSCRIBE", "a"},
                       {"RESET"}});
      hear(10);
      client.send_bytes("\r\nECHO \"a\\x41\\n\" \r\nECHO 'it\\'s'\nQUIT\r\nPING\r\n");
      hear(4);
      site.redis({"DEL", "list"});
    }
    EXPECT_EQ(heard[0], heard[1]);
  }

  RawClient listener = site.client();
  listener.pipeline({{"HELLO", "3"}, {"SUBSCRIBE", "a"}, {"CLIENT", "TRACKING", "ON"}, {"GET", "tracked"}});
  site.redis({"SET", "tracked", "1"});
  EXPECT_EQ(listener.receive(), R"(>["invalidate", ["tracked"]])");
  EXPECT_THAT(listener.pipeline({{"GET", "item:1"}, {"CLIENT", "TRACKING", "OFF"}, {"GET", "item:1"}, {"MONITOR"}}),
              ElementsAre(HasSubstr("BCAST"), "OK", bulk("tea"), "OK"));
  site.redis({"ECHO", "watched"});
  EXPECT_TRUE(eventually([&] { return listener.receive().ends_with(R"("ECHO" "watched")"); }));
}

TEST(Passthrough, ABlockedClientHoldsUpNobodyAndTakesNothingOnceItHasGone) {
  Site site;
  site.serve(item_rule("item:{id}", kLoadName));
  const auto blocked = [&](int count) {
    return eventually([&] {
      return site.redis({"INFO", "clients"}).find(fmt::format("blocked_clients:{}", count)) != std::string::npos;
    });
  };
  RawClient client = site.client();
  std::optional<RawClient> waiter = site.client();
  waiter->send_all({{"BLPOP", "jobs", "0"}, {"GET", "item:1"}, {"BLPOP", "jobs", "0"}});
  ASSERT_TRUE(blocked(1));
  EXPECT_THAT(client.pipeline({{"GET", "item:2"}, {"RPUSH", "jobs", "first"}}), ElementsAre(bulk("pot"), "1"));
  EXPECT_EQ(waiter->receive(), R"(["jobs", "first"])");
  EXPECT_EQ(waiter->receive(), bulk("tea"));
  ASSERT_TRUE(blocked(1));
  waiter.reset();
  ASSERT_TRUE(blocked(0));
  EXPECT_THAT(client.pipeline({{"RPUSH", "jobs", "second"}, {"LLEN", "jobs"}}), ElementsAre("1", "1"));
}

TEST(GatewayEnding, CarriesOutWhatAClientSentBeforeItWent) {
  Site site;
  site.serve(item_rule("item:{id}", kLoadName + kUpdateName));
  site.redis({"RPUSH", "jobs", "first", "second"});
  site.client().send_all({{"SET", "item:1", "a"},
                          {"SET", "item:1", "b"},
                          {"SET", "item:1", "c"},
                          {"BLPOP", "jobs", "0"},
                          {"SET", "item:2", "d"}});
  EXPECT_TRUE(eventually([&] { return site.sql("select name from item order by id") == "c\nd"; }));
}

TEST(GatewayEnding, SigtermLosesNoPoppedElementAndCutsNoReply) {
  Site site;
  site.serve(item_rule("item:{id}"));
  constexpr int kJobs = 5000;
  Keys jobs(2 + kJobs, "job");
  jobs[0] = "RPUSH";
  site.redis(jobs);
  site.redis({"SETRANGE", "large", "20000000", "x"});
  RawClient slow = site.client();
  slow.send({"GETRANGE", "large", "0", "-1"});
  ASSERT_TRUE(eventually([&] { return site.redis({"CLIENT", "LIST"}).find("cmd=getrange") != std::string::npos; }));
  RawClient worker = site.client();
  worker.send_all(std::vector<Keys>(kJobs + 1, {"BRPOP", "job", "0"}));
  int done = 0;
  while (worker.receive() == R"(["job", "job"])") {
    if (++done == 100) site.servers().follower().process().signal(SIGTERM);
  }
  EXPECT_EQ(done + std::stoi(site.redis({"LLEN", "job"})), kJobs);
  EXPECT_EQ(slow.receive_reply().text.size(), 20'000'001U);
}

TEST(Passthrough, OutlivesRedisButNotAConnectionsState) {
  Site site;
  site.serve(item_rule("item:{id}", kLoadName));
  RawClient plain = site.client();
  RawClient watching = site.client();
  plain.pipeline({{"SELECT", "2"}, {"GET", "a"}});
  watching({"WATCH", "a"});
  site.servers().redis.kill();
  EXPECT_EQ(watching.receive(), "closed");
  EXPECT_THAT(plain({"GET", "a"}), StartsWith("-ERR the gateway lost Redis"));
  EXPECT_THAT(site.client()({"GET", "a"}), StartsWith("-ERR the gateway lost Redis"));
  site.servers().redis.start();
  EXPECT_EQ(plain({"SET", "a", "1"}), "OK");
  EXPECT_THAT(RawClient(site.servers().redis.port()).pipeline({{"SELECT", "2"}, {"GET", "a"}}),
              ElementsAre("OK", bulk("1")));
  EXPECT_EQ(site.client()({"GET", "item:1"}), bulk("tea"));
}

TEST(Passthrough, RedisDoesNotTakeABusyClientForIdle) {
  Site site;
  site.serve(item_rule("item:{id}", kLoadName));
  RawClient client = site.client();
  client({"WATCH", "a"});
  RawClient idle = site.client();
  idle({"CLIENT", "SETNAME", "idle"});
  idle({"WATCH", "a"});
  site.redis({"CONFIG", "SET", "timeout", "4"});
  EXPECT_TRUE(eventually([&] {
    return client({"GET", "item:1"}) != bulk("tea") ||
           site.redis({"CLIENT", "LIST"}).find("name=idle") == std::string::npos;
  }));
  EXPECT_EQ(client({"UNWATCH"}), "OK");
}

TEST(GatewayLimits, RefusesWhatIsPastThemAndGoesOnServing) {
  Site site;
  site.serve(item_rule("item:{id}", kLoadName), "max_request = '1MB'\nmax_output = '2MB'\nmax_connections = 8");
  RawClient client = site.client();
  const std::vector<std::pair<std::string, std::string>> refused{
      {"*2\r\n$4\r\nECHO\r\n$2000000\r\n", "max_request of 1"},
      {"*2000000000\r\n", "max_request of 1"},
      {"*1\r\n*1\r\n", "expected '$'"},
      {std::string(70'000, 'x'), "too big inline request"},
      {"ECHO \"open\r\n", "unbalanced quotes"}};
  for (const auto& [bytes, why] : refused) {
    RawClient offender = site.client();
    offender.send_bytes("GET item:1\r\n" + bytes);
    EXPECT_EQ(offender.receive(), bulk("tea"));
    EXPECT_THAT(offender.receive(), testing::AllOf(StartsWith("-ERR Protocol error"), HasSubstr(why)));
    EXPECT_EQ(offender.receive(), "closed");
  }
  EXPECT_EQ(site.client()({"POST", "/", "HTTP/1.1"}), "closed");

  // It is sent whole before any reply is read.
  std::vector<Keys> deep(10'000, {"INCR", "n"});
  for (std::size_t place = 0; place < deep.size(); place += 1000) deep[place] = {"GET", "item:1"};
  EXPECT_EQ(client.pipeline(deep).back(), "9990");

  site.redis({"SETRANGE", "huge", "3000000", "x"});
  EXPECT_THAT(client.pipeline({{"GET", "huge"}, {"PING"}}), ElementsAre(HasSubstr("max_output"), "PONG"));
  site.redis({"SETRANGE", "large", "500000", "x"});
  site.redis({"COPY", "large", "item:7"});
  Keys many(10'000, "item:7");
  many[0] = "MGET";
  EXPECT_THAT(client(many), HasSubstr("max_output"));
  RawClient deaf = site.client();
  deaf.send_all(std::vector<Keys>(100, {"GET", "large"}));
  EXPECT_TRUE(site.servers().follower().logs("hung up on a client"));

  std::vector<RawClient> crowd;
  while (crowd.size() < 7) EXPECT_EQ(crowd.emplace_back(site.port())({"PING"}), "PONG");
  EXPECT_EQ(site.client().receive(), "-ERR max number of clients reached");
  EXPECT_EQ(client({"GET", "item:1"}), bulk("tea"));
}

}  // namespace
}  // namespace freshet::support
