#include <fmt/core.h>

#include <array>
#include <set>

#include "gateway/io/cores.h"
#include "os/files.h"
#include "os/temp_directory.h"
#include "support/gateway/http_client.h"
#include "support/labels.h"
#include "support/site.h"

namespace freshet::support {
namespace {

LABEL_TEST({tsan});
TEST(GatewayThreads, EachHasItsOwnLinksAndAllActAsOneGateway) {
  const HttpPort http;
  Site site;
  site.redis({"ACL", "SETUSER", "app", "on", ">old", "~*", "+@all"});
  const std::string rules = item_rule(
      "item:{id}", kLoadName + "write = 'update item set name = pg_backend_pid() || :value where id = :id'\n");
  site.serve(rules + http.section(), "threads = 3\nsql_connections = 1");
  std::array clients{site.client(), site.client(), site.client()};

  for (RawClient& client : clients) {
    EXPECT_THAT(client.pipeline({{"AUTH", "app", "old"}, {"GET", "item:1"}, {"GET", "new:1"}}),
                testing::ElementsAre("OK", bulk("tea"), "nil"));
  }
  const std::string links = site.redis({"CLIENT", "LIST"});
  const auto is_shared_link = [](std::string_view line) {
    return line.find("cmd=get user=app") != std::string_view::npos;
  };
  EXPECT_EQ(std::ranges::count_if(split(links, '\n'), is_shared_link), 3);
  EXPECT_EQ(http.metric(R"(freshet_hits_total{rule="item:{id}"})"), 2);

  std::set<std::string> sql_sessions;
  for (RawClient& client : clients) {
    EXPECT_EQ(client({"SET", "item:2", "a"}), "OK");
    sql_sessions.insert(site.sql("select name from item where id = 2"));
  }
  EXPECT_EQ(sql_sessions.size(), 1U);

  // WATCH needs a new link, and only one thread has been shown the password that will do for that.
  site.redis({"ACL", "SETUSER", "app", "<old", ">new"});
  EXPECT_EQ(clients.back()({"AUTH", "app", "new"}), "OK");
  for (RawClient& client : clients) EXPECT_EQ(client({"WATCH", "mine"}), "OK");

  site.configure(rules + item_rule("new:{id}", kLoadName) + http.section(), "threads = 1\nsql_connections = 1");
  EXPECT_THAT(site.servers().follower().reload(), StartsWith("reloaded"));
  EXPECT_TRUE(site.servers().follower().logs("changed in threads"));
  for (RawClient& client : clients) EXPECT_EQ(client({"GET", "new:1"}), bulk("tea"));
}

LABEL_TEST({quick});
TEST(GatewayThreads, TheDefaultLeavesACoreToARedisOnThisMachine) {
  using gateway::Cores;
  EXPECT_TRUE(Cores::find({.host = "127.0.0.1"}).has_redis);
  EXPECT_EQ((Cores{8, 8, false}.default_threads()), 8U);
  EXPECT_EQ((Cores{8, 8, true}.default_threads()), 7U);
  EXPECT_EQ((Cores{8, 4, true}.default_threads()), 4U);
  EXPECT_EQ((Cores{1, 1, true}.default_threads()), 1U);
  EXPECT_EQ((Cores{64, 64, false}.default_threads()), 16U);
}

LABEL_TEST({quick});
TEST(GatewayThreads, TheCoresAreThoseOfTheTightestQuotaAboveTheProcess) {
  const os::TempDirectory root;
  const auto quota_after = [&](const std::string& file, const std::string& text) {
    std::filesystem::create_directories((root.path() / file).parent_path());
    os::write_file(root.path() / file, text);
    return gateway::quota_in_cores(root.path());
  };
  EXPECT_EQ(quota_after("proc/self/cgroup", "0::/system/freshet\n"), std::nullopt);
  EXPECT_EQ(quota_after("sys/fs/cgroup/system/freshet/cpu.max", "max 100000\n"), std::nullopt);
  EXPECT_EQ(quota_after("sys/fs/cgroup/cpu.max", "800000 100000\n"), 8U);
  EXPECT_EQ(quota_after("sys/fs/cgroup/system/cpu.max", "250000 100000\n"), 3U);
  EXPECT_EQ(quota_after("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"), 3U);
  EXPECT_EQ(quota_after("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"), 3U);
  EXPECT_EQ(quota_after("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n"), 1U);
}

}  // namespace
}  // namespace freshet::support
