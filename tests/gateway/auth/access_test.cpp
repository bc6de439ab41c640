#include <fmt/core.h>

#include "gateway/auth/authenticator.h"
#include "support/servers/certificate.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using testing::Each;
using testing::ElementsAre;

// What docs/gateway.md tells an operator to allow.
const std::string kGatewayCommands =
    "+ping +select +info +time +scan +eval +command +acl|dryrun +wait +get +mget +set +getrange +setrange +touch "
    "+unlink +exists +type "
    "+pexpire +pexpiretime +hget +hmget +hgetall +hset +hdel +hincrby +xadd +xdel +xlen +xrange +xrevrange +xtrim";

void add_user(Site& site, const std::string& words) {
  Keys command{"ACL", "SETUSER"};
  for (const std::string_view word : split(words, ' ')) command.emplace_back(word);
  ASSERT_EQ(site.redis(command), "OK");
}

TEST(GatewayAccess, RedisAclDecidesWhoCausesALoadOrAWrite) {
  Site site;
  add_user(site, "gate on >secret ~freshet:* ~item:* ~later:* ~own:* " + kGatewayCommands);
  add_user(site, "reader on >r %R~item:1 %R~item:02 ~mine:* +get +mget +set +del");
  add_user(site, "writer on >w ~* +@all");
  site.servers().redis_url = fmt::format("redis://gate:secret@127.0.0.1:{}", site.servers().redis.port());
  site.serve(item_rule("item:{id}", kLoadName + kUpdateName + kDeleteItem) +
             item_rule("later:{id}", kLoadName + kUpdateName + kBehind) + item_rule("own:{id}"));
  EXPECT_EQ(site.client()({"GET", "mine:1"}), "nil");

  // The links that are open stay logged in.
  site.redis({"CONFIG", "SET", "requirepass", "d"});
  RawClient client = site.client();
  EXPECT_THAT(client.pipeline({{"GET", "item:1"},
                               {"GET", "mine:1"},
                               {"SET", "item:1", "x"},
                               {"FRESHET.POSITION"},
                               {"HELLO", "3"},
                               {"MULTI"}}),
              Each(StartsWith("-NOAUTH")));
  EXPECT_THAT(client.pipeline({{"AUTH", "reader", "wrong"}, {"GET", "item:1"}}),
              ElementsAre(StartsWith("-WRONGPASS"), StartsWith("-NOAUTH")));
  EXPECT_THAT(client.pipeline(
                  {{"AUTH", "reader", "r"}, {"GET", "item:1"}, {"SET", "mine:1", "a"}, {"AUTH", "writer", "wrong"}}),
              ElementsAre("OK", bulk("tea"), "OK", StartsWith("-WRONGPASS")));
  EXPECT_THAT(client.pipeline({{"GET", "item:2"},
                               {"GET", "item:02"},
                               {"MGET", "item:1", "item:2"},
                               {"MGET", "item:1", "other"},
                               {"SET", "item:1", "x"},
                               {"DEL", "item:1"},
                               {"SET", "later:1", "x"},
                               {"FRESHET.LEASE", "item:2"},
                               {"FRESHET.FILL", "item:1", "t", "x"},
                               {"GET", "other"}}),
              Each(StartsWith("-NOPERM")));
  EXPECT_EQ(site.servers().keys(), (Keys{"item:1", "mine:1"}));
  EXPECT_EQ(site.sql("select name from item order by id"), "tea\npot");

  add_user(site, "reader -get");
  EXPECT_THAT(client({"GET", "item:1"}), StartsWith("-NOPERM"));
  site.redis({"ACL", "DELUSER", "reader"});
  EXPECT_THAT(client({"MGET", "item:1"}), StartsWith("-"));

  client = site.client();
  EXPECT_THAT(client({"HELLO", "3", "AUTH", "writer", "w", "SETNAME", "shop"}), HasSubstr("\"proto\", 3"));
  EXPECT_THAT(client.pipeline({{"SET", "item:1", "a"},
                               {"SET", "later:2", "b"},
                               {"FRESHET.FLUSH"},
                               {"GET", "own:1"},
                               {"SET", "own:1", "c"},
                               {"GET", "own:1"},
                               {"ACL", "WHOAMI"},
                               {"CLIENT", "GETNAME"}}),
              ElementsAre("OK", "OK", "OK", "nil", "OK", testing::_, bulk("writer"), bulk("shop")));
  EXPECT_EQ(site.sql("select name from item order by id"), "a\nb");
  EXPECT_THAT(client.pipeline({{"RESET"}, {"GET", "item:1"}, {"AUTH", "d"}, {"GET", "item:1"}}),
              ElementsAre("RESET", StartsWith("-NOAUTH"), "OK", bulk("a")));

  add_user(site, "gate -acl|dryrun -xadd");
  EXPECT_THAT(client({"GET", "item:1"}), HasSubstr("+acl|dryrun"));
  EXPECT_THAT(site.servers().freshet({"check"}).out, HasSubstr("may not run XADD"));
}

TEST(GatewayAccess, ALoginLastsAsLongAsItWouldWithRedis) {
  Site site;
  add_user(site, "app on >old ~item:* ~mine:* +@all");
  site.serve(item_rule("item:{id}", kLoadName + kUpdateName) + item_rule("own:{id}"));
  const auto log_in = [&](const std::string& password) {
    RawClient client = site.client();
    EXPECT_EQ(client({"AUTH", "app", password}), "OK");
    return client;
  };
  RawClient first = log_in("old");
  RawClient second = log_in("old");
  ASSERT_TRUE(
      eventually([&] { return site.redis({"CLIENT", "LIST"}).find("cmd=ping user=app") != std::string::npos; }));

  add_user(site, "app >new");
  RawClient third = log_in("new");
  RawClient fourth = log_in("new");
  log_in("old");
  add_user(site, "app <old");
  EXPECT_THAT(fourth.pipeline({{"SELECT", "1"}, {"SET", "mine:1", "a"}, {"WATCH", "mine:1"}}), Each("OK"));
  EXPECT_THAT(
      first.pipeline(
          {{"SELECT", "0"}, {"SET", "item:1", "a"}, {"MULTI"}, {"SET", "mine:1", "a"}, {"DEL", "own:1"}, {"EXEC"}}),
      ElementsAre("OK", "OK", "OK", "QUEUED", StartsWith("-NOPERM"), StartsWith("-EXECABORT")));

  site.redis({"CLIENT", "KILL", "USER", "app"});
  EXPECT_EQ(first.receive(), "closed");
  EXPECT_EQ(third({"GET", "item:1"}), bulk("a"));
  EXPECT_THAT(second({"SET", "item:1", "b"}), StartsWith("-WRONGPASS"));
  EXPECT_EQ(second.receive(), "closed");
}

TEST(GatewayAccess, AStrangerCannotMakeItHoldALongRequest) {
  Site site;
  site.serve(item_rule("item:{id}"));
  const std::string value(1U << 20U, 'x');
  EXPECT_EQ(site.client()({"SET", "long", value}), "OK");
  site.redis({"CONFIG", "SET", "requirepass", "d"});
  EXPECT_THAT(site.client().pipeline({{"AUTH", "d"}, {"SET", "long", value}}), ElementsAre("OK", "OK"));
  RawClient stranger = site.client();
  EXPECT_THAT(stranger({"AUTH", std::string(20'000, 'x')}), StartsWith("-ERR"));
  stranger.send_bytes("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$1000000\r\n");
  EXPECT_THAT(stranger.receive(), StartsWith("-NOAUTH"));
  EXPECT_EQ(stranger.receive(), "closed");
}

TEST(GatewayAccess, RefusesAPublicAddressWithoutAPassword) {
  Site site;
  const std::string listen = "listen = '0.0.0.0:1'\n";
  site.configure(item_rule("item:{id}"), listen);
  site.servers().succeed({"setup"});
  EXPECT_THAT(site.servers().freshet({"run"}).err, HasSubstr("Redis lets anyone in without a password"));
  site.configure(item_rule("item:{id}"), listen + "allow_unauthenticated = true");
  EXPECT_EQ(site.servers().freshet({"check"}).status, 0);
  site.redis({"CONFIG", "SET", "requirepass", "d"});
  site.servers().redis_url = fmt::format("redis://:d@127.0.0.1:{}", site.servers().redis.port());
  site.configure(item_rule("item:{id}"), listen);
  EXPECT_EQ(site.servers().freshet({"check"}).status, 0);
}

TEST(GatewayAccess, CheckNamesACommandThatRedisHasRemoved) {
  Deployment shop;
  shop.sql("create table item (id int primary key)");
  for (const auto& [command, finding] : {std::pair("RESET", "the gateway checks logins with RESET"),
                                         {"COMMAND", "COMMAND (undo its rename-command)"},
                                         {"TOUCH", "TOUCH (undo its rename-command)"}}) {
    const sandbox::RedisServer server({{"--rename-command", command, ""}});
    shop.redis_url = server.url();
    shop.configure("[gateway]\n" + rule("item:{id}", "'item'"));
    EXPECT_THAT(shop.freshet({"check"}).out, HasSubstr(finding));
  }
}

TEST(GatewayAccess, APublicDoorShutsIfRedisLosesItsPassword) {
  const sandbox::RedisServer server({{"--requirepass", "d"}});
  MemoryBudget budget(1U << 30U);
  const auto loop = gateway::EventLoop::make(budget);
  gateway::ClientMemory::Ledger clients;
  gateway::ClientMemory memory(*loop, clients, budget, 1);
  gateway::Upstreams upstreams(*loop, memory, {.port = server.port(), .password = "d"}, 1U << 20U);
  gateway::CommandTable commands(upstreams);
  gateway::RememberedRights rights(upstreams.own_login(), true);
  gateway::Authenticator authenticator(*loop, upstreams, commands, rights, true);
  constexpr auto kWaits = gateway::Authenticator::IfFrozen::waits;
  RawClient admin(server.port());
  Keys replies;
  const auto note = [&](bool, std::string_view reply) {
    replies.emplace_back(reply);
    if (replies.size() == 3) loop->stop();
  };
  authenticator.authenticate({}, {"AUTH", "d"}, kWaits, [&](bool, std::string_view first) {
    replies.emplace_back(first);
    admin.pipeline({{"AUTH", "d"}, {"CONFIG", "SET", "requirepass", ""}});
    authenticator.authenticate({}, {}, kWaits, note);
    authenticator.authenticate({}, {"AUTH", "default", "anything"}, kWaits, note);
  });
  loop->run();
  EXPECT_THAT(replies, ElementsAre("+OK\r\n", StartsWith("-DENIED"), StartsWith("-DENIED")));
}

TEST(GatewayAccess, ServesTls) {
  Site site;
  const std::string path = make_certificate(site.servers().directory() / "server", "127.0.0.1");
  make_certificate(site.servers().directory() / "stranger", "127.0.0.1");
  site.configure(item_rule("item:{id}"), "tls_certificate = 'server.pem'\ntls_key = 'stranger.key'");
  EXPECT_THAT(site.servers().freshet({"check"}).err, HasSubstr("cannot use \"stranger.key\" as tls_key"));
  site.serve(item_rule("item:{id}", kLoadName), "tls_certificate = 'server.pem'\ntls_key = 'server.key'");
  EXPECT_EQ(site.client()({"PING"}), "closed");
  const auto cli = [&](const Keys& command) {
    Keys arguments{"redis-cli", "--tls", "--cacert", path + ".pem", "-p", std::to_string(site.port())};
    arguments.insert(arguments.end(), command.begin(), command.end());
    return os::run_program({.arguments = arguments}, kPatience).out;
  };
  EXPECT_EQ(cli({"GET", "item:1"}), "tea\n");
  const std::string value(100'000, 'x');
  EXPECT_EQ(cli({"ECHO", value}), value + "\n");
}

}  // namespace
}  // namespace freshet::support
