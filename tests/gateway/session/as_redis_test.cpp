#include <deque>

#include "support/labels.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;

LABEL_FILE({tsan});

/// A gateway whose one rule none of these keys match.
class GatewayAsRedis : public testing::Test {
 protected:
  void SetUp() override { site.serve(item_rule("item:{id}")); }

  void await_blocked(int count) {
    ASSERT_TRUE(eventually([&] { return site.servers().redis.info("blocked_clients") == std::to_string(count); }));
  }

  Site site;
};

TEST_F(GatewayAsRedis, DuringALongScriptOthersGetBusyAndCanKillIt) {
  site.redis({"CONFIG", "SET", "busy-reply-threshold", "10"});
  std::deque<RawClient> clients;
  for (int count = 0; count < 4; ++count) clients.emplace_back(site.port())({"SELECT", "3"});
  RawClient other = site.client();
  other({"PING"});
  clients[0].send({"EVAL", "while true do end", "0"});
  const auto busy = StartsWith("-BUSY");
  ASSERT_TRUE(eventually([&] { return other({"GET", "a"}).starts_with("-BUSY"); }));
  EXPECT_THAT(clients[1].pipeline({{"SET", "a", "1"}, {"MULTI"}, {"INCR", "a"}}), ElementsAre(busy, "OK", busy));
  EXPECT_THAT(clients[2].pipeline({{"MULTI"}, {"EXEC"}, {"SUBSCRIBE", "c"}, {"MULTI"}}),
              ElementsAre("OK", StartsWith("-EXECABORT"), busy, "OK"));
  EXPECT_EQ(clients[3]({"SCRIPT", "KILL"}), "OK");

  EXPECT_THAT(clients[0].receive(), HasSubstr("killed"));
  EXPECT_THAT(clients[1].pipeline({{"INCR", "a"}, {"EXEC"}}), ElementsAre("QUEUED", StartsWith("-EXECABORT")));
  EXPECT_THAT(clients[2].pipeline({{"INCR", "a"}, {"EXEC"}}), ElementsAre("QUEUED", "[1]"));
  EXPECT_EQ(other({"GET", "a"}), "nil");
}

TEST_F(GatewayAsRedis, ReadsGoOnWhileWritesArePaused) {
  RawClient writer = site.client();
  RawClient reader = site.client();
  EXPECT_EQ(writer({"SET", "a", "1"}), "OK");
  site.redis({"CLIENT", "PAUSE", "600000", "WRITE"});
  writer.send({"SET", "a", "2"});
  EXPECT_THAT(reader.pipeline({{"GET", "a"}, {"GET", "a"}, {"CLIENT", "UNPAUSE"}}),
              ElementsAre(bulk("1"), bulk("1"), "OK"));
  EXPECT_EQ(writer.receive(), "OK");
}

TEST_F(GatewayAsRedis, AUserWhoMayNotSelectStaysInTheDatabaseThatWasSelected) {
  site.redis({"ACL", "SETUSER", "app", "on", ">pass", "~*", "+@all", "-select"});
  EXPECT_THAT(site.client().pipeline({{"SELECT", "3"},
                                      {"AUTH", "app", "pass"},
                                      {"SET", "a", "1"},
                                      {"MULTI"},
                                      {"GET", "a"},
                                      {"ACL", "WHOAMI"},
                                      {"EXEC"},
                                      {"SELECT", "0"}}),
              ElementsAre("OK", "OK", "OK", "OK", "QUEUED", "QUEUED", R"(["1", "app"])", StartsWith("-NOPERM")));
  EXPECT_EQ(site.redis({"EXISTS", "a"}), "0");
}

TEST_F(GatewayAsRedis, ANewClientsBlockingReadIsNotOvertaken) {
  RawClient writer = site.client();
  writer({"XADD", "s", "*", "n", "first"});
  for (int round = 0; round < 50; ++round) {
    RawClient reader = site.client();
    // Once the first is answered, the reader's thread has read both, and has yet to open a link for the second.
    reader.send_all({{"PING"}, {"XREAD", "BLOCK", "5000", "STREAMS", "s", "$"}});
    ASSERT_EQ(reader.receive(), "PONG");
    writer({"XADD", "s", "*", "n", "next"});
    ASSERT_THAT(reader.receive(), HasSubstr("next")) << round;
  }
}

TEST_F(GatewayAsRedis, ManyWrongPasswordsAtOnceHarmNoRightOne) {
  site.redis({"ACL", "SETUSER", "app", "on", ">pass", "~*", "+@all"});
  site.redis({"CONFIG", "SET", "requirepass", "secret"});
  std::deque<RawClient> clients;
  for (int count = 0; count < 200; ++count) clients.emplace_back(site.port());
  for (std::size_t index = 0; index < clients.size(); ++index)
    clients[index].send({"HELLO", "3", "AUTH", "app", index % 2 == 0 ? "pass" : "wrong"});
  for (std::size_t index = 0; index < clients.size(); ++index)
    EXPECT_THAT(clients[index].receive(), StartsWith(index % 2 == 0 ? "{" : "-WRONGPASS"));
}

TEST_F(GatewayAsRedis, AClientThatLeavesWhileBlockedGetsNoErrorAndTakesItsNameAlong) {
  RawClient worker = site.client();
  EXPECT_EQ(worker({"CLIENT", "SETNAME", "a-worker"}), "OK");
  worker.send({"BZPOPMIN", "marker", "0"});
  await_blocked(1);
  worker.end();
  EXPECT_EQ(worker.receive(), "closed");
  await_blocked(0);
  EXPECT_TRUE(eventually([&] { return site.redis({"CLIENT", "LIST"}).find("a-worker") == std::string::npos; }));
}

TEST_F(GatewayAsRedis, ATrackingClientHearsNothingOfFreshetsKeys) {
  RawClient tracker = site.client();
  tracker({"HELLO", "3"});
  EXPECT_EQ(tracker({"CLIENT", "TRACKING", "on", "BCAST"}), "OK");
  site.redis({"SET", "freshet:other", "1"});
  site.redis({"MSET", "freshet:other", "2", "mine", "2"});
  EXPECT_EQ(tracker.receive(), R"(>["invalidate", ["mine"]])");
}

TEST_F(GatewayAsRedis, ASubscriptionIsConfirmedThoughRepliesAreOff) {
  RawClient client = site.client();
  client.send_all({{"CLIENT", "REPLY", "OFF"}, {"SUBSCRIBE", "news"}});
  EXPECT_EQ(client.receive(), R"(["subscribe", "news", 1])");
}

TEST_F(GatewayAsRedis, ProtocolErrorsHaveRedissWords) {
  const std::string endless(70'000, '1');
  for (const std::string& bytes :
       Keys{"*3000000000\r\n", "*x\r\n", "*01\r\n", "*1\r\nfooz\r\n", "*1\r\n\r\n", "*1\r\n$-10\r\n",
            "*1\r\n$2000000000\r\n", "*1\r\n$+4\r\n", "*2\r\n$3\r\nGET\r\n$01\r\na\r\n", "set \"a\r\n", "*" + endless,
            "*1\r\n$" + endless, endless}) {
    RawClient direct(site.servers().redis.port());
    RawClient client = site.client();
    direct.send_bytes(bytes);
    client.send_bytes(bytes);
    EXPECT_EQ(client.receive(), direct.receive()) << bytes.substr(0, 20);
    EXPECT_EQ(client.receive(), "closed");
  }
}

}  // namespace
}  // namespace freshet::support
