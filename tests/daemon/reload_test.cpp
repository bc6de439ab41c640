#include <fmt/core.h>

#include <thread>

#include "os/files.h"
#include "support/gateway/http_client.h"
#include "support/gateway/write_behind.h"
#include "support/labels.h"
#include "support/servers/certificate.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Not;

const std::string kFirstRule = item_rule("item:{id}", "name = 'item'\n" + kLoadName);

LABEL_TEST({tsan});
TEST(Reload, ChangesRulesUnderTrafficAndUnchangedOnesKeepTheirKeys) {
  const HttpPort http;
  Site site;
  BaseDeployment& servers = site.servers();
  site.serve(kFirstRule + item_rule("old:{id}", kLoadName) + http.section());
  RawClient client = site.client();
  RawClient subscriber = site.client();
  RawClient blocked = site.client();
  EXPECT_EQ(client({"MGET", "item:1", "old:1"}), R"(["tea", "tea"])");
  subscriber({"SUBSCRIBE", "news"});
  blocked.send({"BLPOP", "jobs", "0"});
  int rounds = 0;
  std::jthread traffic([&](const std::stop_token& stop) {
    for (RawClient busy = site.client(); !stop.stop_requested();)
      ASSERT_THAT(busy.pipeline({{"INCR", "count"}, {"GET", "item:2"}}),
                  ElementsAre(std::to_string(++rounds), bulk("pot")));
  });

  site.configure(item_rule("new:{id}", "refresh = true\n" + kLoadName) + kFirstRule + http.section());
  EXPECT_EQ(servers.follower().reload(), "reloaded: 2 rules, of which 1 new or changed");
  servers.sync();
  traffic = {};
  EXPECT_THAT(servers.missing({"item:1", "old:1"}), ElementsAre("old:1"));
  EXPECT_THAT(client.pipeline({{"GET", "new:1"}, {"GET", "old:1"}, {"PUBLISH", "news", "a"}, {"RPUSH", "jobs", "b"}}),
              ElementsAre(bulk("tea"), "nil", "1", "1"));
  EXPECT_THAT(subscriber.receive(), HasSubstr("message"));
  EXPECT_EQ(blocked.receive(), R"(["jobs", "b"])");
  EXPECT_EQ(http.metric(R"(freshet_misses_total{rule="item"})"), 2);
  site.change("update item set name = 'new' where id = 2");
  EXPECT_TRUE(eventually([&] { return site.redis({"GET", "new:2"}) == bulk("new"); }));
}

TEST(Reload, RefusesABadFileAndSaysWhatTakesARestart) {
  const HttpPort http;
  Site site;
  BaseDeployment& servers = site.servers();
  site.serve(kFirstRule + http.section());
  RawClient client = site.client();
  for (const auto& [more, cause] :
       {std::pair<std::string, std::string>("[[cache]\n", "freshet.toml:"),
        {item_rule("bad:{idd}"), "nothing binds {idd}"},
        {item_rule("bad:{id}", "write = 'update item set nam = :value where id = :id'"), "nam"},
        {item_rule("bad:{id}", kUpdateName + kBehind), "freshet setup"}}) {
    site.configure(kFirstRule + more + http.section());
    EXPECT_THAT(servers.follower().reload(), AllOf(StartsWith("the reload was refused"), HasSubstr(cause)));
    EXPECT_THAT(client.pipeline({{"GET", "item:1"}, {"INCR", "bad:1"}}),
                ElementsAre(bulk("tea"), Not(StartsWith("-"))));
    EXPECT_TRUE(http.reaches("freshet_config_current", 0));
  }
  const std::string url = std::exchange(servers.redis_url, servers.redis.url(3));
  site.configure(kFirstRule + http.section());
  EXPECT_THAT(servers.follower().reload(), HasSubstr("takes a restart"));

  servers.redis_url = url;
  site.configure(kFirstRule + item_rule("new:{id}", kLoadName) + http.section(), "sql_connections = 3");
  EXPECT_THAT(servers.follower().reload(), StartsWith("reloaded"));
  EXPECT_TRUE(servers.follower().logs("changed in sql_connections"));
  EXPECT_EQ(client({"GET", "new:1"}), bulk("tea"));
  site.configure(kFirstRule + http.section());
  servers.follower().reload();
  EXPECT_TRUE(http.reaches("freshet_config_current", 1));
}

TEST(Reload, FlushesTheBacklogBeforeItTakesWriteBehindAway) {
  Site site;
  BaseDeployment& servers = site.servers();
  site.serve(kFirstRule);
  site.configure(kFirstRule + item_rule("late:{id}", kUpdateName + kBehind));
  servers.succeed({"setup"});
  EXPECT_THAT(servers.follower().reload(), StartsWith("reloaded"));
  RawClient client = site.client();
  const Site::Sql holder = hold_flusher(site);
  EXPECT_THAT(client.pipeline({{"SET", "late:1", "behind"}, {"FLUSHALL"}}), ElementsAre("OK", HasSubstr("would lose")));

  site.configure(kFirstRule);
  EXPECT_THAT(servers.follower().reload(), HasSubstr("could not be flushed first"));
  site.configure(kFirstRule + item_rule("lat{*}:{id}") + item_rule("late:{id}", kUpdateName + kBehind));
  EXPECT_THAT(servers.follower().reload(), HasSubstr("could not be flushed first"));
  site.configure(kFirstRule);
  EXPECT_EQ(client({"SET", "late:2", "behind too"}), "OK");
  holder("commit");
  EXPECT_THAT(servers.follower().reload(), StartsWith("reloaded"));
  EXPECT_EQ(site.sql("select name from item order by id"), "behind\nbehind too");
}

TEST(Reload, KeepsARuleWithALoadWhileNoLeaderCouldPurgeIt) {
  Site site;
  site.serve(kFirstRule + item_rule("old:{id}", kLoadName));
  site.crash_database();
  site.configure(kFirstRule);
  EXPECT_THAT(site.servers().follower().reload(), StartsWith("the reload was refused"));
}

TEST(Reload, ReadsCertificatesAgainWithNoServerAndKeepsAGoodOne) {
  Site site;
  const std::string path = make_certificate(site.servers().directory() / "server", "127.0.0.1");
  site.serve(kFirstRule, "tls_certificate = 'server.pem'\ntls_key = 'server.key'");
  const auto connect = [&] {
    return redis::Connection(
        redis::Endpoint::parse(fmt::format("rediss://127.0.0.1:{}?tls_ca={}.pem", site.port(), path)), kPatience);
  };
  redis::Connection earlier = connect();
  site.crash_database();
  make_certificate(path, "127.0.0.1");
  EXPECT_THROW(connect(), ConnectionError);
  EXPECT_THAT(site.servers().follower().reload(), HasSubstr("certificates have been read again"));
  EXPECT_EQ(earlier.call({"PING"}).text, "PONG");
  EXPECT_NO_THROW(connect());

  os::write_file(path + ".key", "half a file");
  EXPECT_THAT(site.servers().follower().reload(), HasSubstr("as tls_key"));
  EXPECT_NO_THROW(connect());
}

}  // namespace
}  // namespace freshet::support
