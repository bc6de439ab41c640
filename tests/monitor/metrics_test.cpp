#include <regex>
#include <set>

#include "os/files.h"
#include "support/gateway/http_client.h"
#include "support/gateway/memo_client.h"
#include "support/labels.h"
#include "support/site.h"

namespace freshet::support {
namespace {

const std::string kAlerts = FRESHET_SOURCE_DIR "/docs/alerts.yml";

std::set<std::string> metrics_named_in(const std::string& text, const std::string& before = "") {
  const std::regex name(before + "(freshet_[a-z_]+)");
  std::set<std::string> names;
  for (std::sregex_iterator match(text.begin(), text.end(), name), end; match != end; ++match)
    names.insert((*match)[1]);
  return names;
}

class Promtool : public testing::Test {
 protected:
  void SetUp() override {
    if (!os::find_on_path("promtool")) GTEST_SKIP() << "promtool is not on PATH. scripts/test fetches it.";
  }

  static void expect_to_pass(Keys arguments, const std::filesystem::path& input = {}) {
    arguments.insert(arguments.begin(), "promtool");
    const os::Finished finished = os::run_program({.arguments = arguments, .stdin_file = input}, kPatience);
    EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
  }
};

TEST_F(Promtool, AcceptsTheAlertsAndSeesThemFire) {
  expect_to_pass({"check", "rules", "--lint-fatal", kAlerts});
  expect_to_pass({"test", "rules", FRESHET_SOURCE_DIR "/tests/monitor/alerts_test.yml"});
}

TEST_F(Promtool, AcceptsAScrapeThatHasAllThatTheDocsAndAlertsName) {
  const HttpPort http;
  Site site;
  site.configure(http.section() + "[memo]\n" +
                 item_rule("item:{id}", kLoadName + R"(name = "a\"} 1 # \\n <b>\u2028\u00e9\\")"));
  site.servers().succeed({"setup"});
  site.servers().start({"--watch"});
  site.servers().sync();
  site.change("update item set name = 'new'");
  MemoClient(site.port()).lease({"a\"} \xff"});
  std::string scrape;
  ASSERT_TRUE(eventually([&] {
    scrape = http.get("/metrics").body;
    return scrape.find("\nfreshet_problems 0") != std::string::npos;
  }));
  os::write_file(site.servers().directory() / "scrape", scrape);
  expect_to_pass({"check", "metrics"}, site.servers().directory() / "scrape");
  EXPECT_THAT(scrape, HasSubstr(R"(freshet_dropped_keys_total{rule="a\"} 1 # \\n <b>)"
                                "\u2028\u00e9"
                                R"(\\"} 2)"));

  const std::set<std::string> scraped = metrics_named_in(scrape, "# TYPE ");
  EXPECT_EQ(metrics_named_in(os::read_file(FRESHET_SOURCE_DIR "/docs/monitoring.md"), "\\| `"), scraped);
  EXPECT_THAT(metrics_named_in(os::read_file(kAlerts)), testing::IsSubsetOf(scraped));
}

class FollowerMetrics : public BrandTest {};
INSTANTIATE_TEST_SUITE_P(On, FollowerMetrics, kEveryBrand, testing::PrintToStringParamName());

TEST_P(FollowerMetrics, TimeCommitsAndCountKeysAndPurges) {
  const HttpPort http;
  Site site(GetParam());
  site.servers().follow(http.section() + item_rule("item:{id}") + item_rule("page:{id}:{*}"));
  const auto purges = [&http](const std::string& reason) {
    return http.metric(fmt::format(R"(freshet_purges_total{{reason="{}"}})", reason));
  };
  EXPECT_EQ(purges("no_watermark"), 1);

  site.servers().await_index(0);
  const auto before = std::chrono::system_clock::now();
  site.change("update item set name = 'new'");
  // Only MariaDB drops the fraction of a second.
  const auto earliest = GetParam() == Brand::mariadb ? std::chrono::floor<std::chrono::seconds>(before) : before;
  const std::chrono::duration<double> longest = std::chrono::system_clock::now() - earliest;
  const double commits = http.metric("freshet_commit_to_delete_seconds_count").value_or(0);
  EXPECT_THAT(commits, testing::AnyOf(1, 2)) << "The two rows may be read in two pieces.";
  EXPECT_THAT(http.metric("freshet_commit_to_delete_seconds_sum").value_or(0),
              testing::AllOf(testing::Gt(0), testing::Le(commits * longest.count())));
  EXPECT_EQ(http.metric(R"(freshet_dropped_keys_total{rule="item:{id}"})"), 2);
  EXPECT_EQ(http.metric(R"(freshet_sweeps_total{rule="item:{id}"})"), 0);
  EXPECT_EQ(http.metric(R"(freshet_sweeps_total{rule="page:{id}:{*}"})"), 0);

  EXPECT_EQ(purges("truncate"), 0);
  site.change("truncate table item");
  EXPECT_GE(purges("truncate"), 1);
  EXPECT_GE(http.metric(R"(freshet_sweeps_total{rule="item:{id}"})"), 1);
  site.change("alter table item add column note int");
  EXPECT_GE(purges("schema_changed"), 1);
}

LABEL_SUITE({tsan});
TEST(WatchMetrics, CountAnOldRowThatWasStoredAfterItsDelete) {
  const HttpPort http;
  Site site;
  site.servers().configure(http.section() + item_rule("item:{id}", kLoadName));
  site.servers().succeed({"setup"});
  site.servers().start({"--watch"});
  site.servers().sync();
  site.change("update item set name = 'mate' where id = 1");
  site.redis({"SET", "item:1", "tea"});
  // On a slow machine the first check can come before the SET.
  EXPECT_TRUE(site.servers().follower().logs(R"("item:1" is stale)"));
  const auto inconsistent = [&http](const std::string& age) {
    return http.metric(fmt::format(R"(freshet_watch_checks_total{{age="{}",result="inconsistent"}})", age))
        .value_or(-1);
  };
  EXPECT_GE(inconsistent("1s") + inconsistent("10s") + inconsistent("60s"), 1);
  EXPECT_THAT(site.servers().follower().log(), testing::Not(HasSubstr("mate")));
}

LABEL_SUITE({tsan});
TEST(GatewayMetrics, CountEachRulesReadsAndShowWhatRedisHolds) {
  const HttpPort http;
  Site site;
  site.serve(http.section() + item_rule("through:{id}", kLoadName + "refresh = true\nfill_window = '10m'") +
             item_rule("aside:{id}", "fill_window = '10m'") + item_rule("behind:{id}", kUpdateName + kBehind));
  const auto counts = [&http](const std::string& rule) {
    std::vector<double> values;
    for (const char* name : {"hits", "misses", "bypasses", "refused_fills"})
      values.push_back(http.metric(fmt::format(R"(freshet_{}_total{{rule="{}"}})", name, rule)).value_or(-1));
    return values;
  };
  RawClient client = site.client();
  for (const Keys& command : std::vector<Keys>{{"GET", "through:1"},
                                               {"GET", "through:1"},
                                               {"MGET", "through:1", "through:2"},
                                               {"GET", "aside:1"},
                                               {"SET", "aside:1", "tea"},
                                               {"GET", "aside:1"},
                                               {"GET", "aside:2"}})
    client(command);
  site.change("update item set name = 'kettle' where id = 2");
  EXPECT_EQ(client({"SET", "aside:2", "pot"}), "OK");
  EXPECT_EQ(client({"FRESHET.FILL", "aside:2", "no lease", "pot"}), "0");
  EXPECT_TRUE(eventually([&] { return site.redis({"GET", "through:2"}) == bulk("kettle"); }))
      << "A refresh is no read.";
  client({"FRESHET.FRESHNESS", "within", "0"});
  EXPECT_EQ(client({"GET", "through:1"}), bulk("tea"));
  EXPECT_EQ(client({"GET", "aside:1"}), "nil");
  EXPECT_THAT(counts("through:{id}"), testing::ElementsAre(2, 2, 1, 0));
  EXPECT_THAT(counts("aside:{id}"), testing::ElementsAre(1, 2, 1, 2));

  RawClient blind = site.client();
  blind.pipeline({{"SET", "aside:2", "pot", "GET"},
                  {"HSET", "aside:2", "f", "v"},
                  {"SETNX", "aside:2", "pot"},
                  {"SET", "through:1", "tea"},
                  {"SET", "aside:3", "kept"}});
  EXPECT_EQ(counts("aside:{id}").back(), 5);
  EXPECT_EQ(counts("through:{id}").back(), 1);

  site.sql("begin; lock table item in exclusive mode");
  EXPECT_EQ(client({"SET", "behind:1", "poison"}), "OK");
  EXPECT_TRUE(http.reaches("freshet_write_behind_backlog", 1));
  site.sql("commit");
  EXPECT_TRUE(http.reaches("freshet_write_behind_dead_letters", 1));
  EXPECT_TRUE(http.reaches("freshet_write_behind_backlog", 0));
  EXPECT_TRUE(http.reaches("freshet_problems", 1));

  site.redis({"CONFIG", "SET", "maxmemory-policy", "volatile-lru", "maxmemory", "1"});
  site.redis({"CONFIG", "SET", "maxmemory", "0"});
  const std::string shard = fmt::format(R"(shard="127.0.0.1:{}/0")", site.servers().redis.port());
  const double evicted = std::stod(site.servers().redis.info("evicted_keys"));
  EXPECT_GT(evicted, 0);
  EXPECT_TRUE(http.reaches("freshet_redis_evicted_keys_total{" + shard + "}", evicted));
  EXPECT_TRUE(http.reaches("freshet_redis_maxmemory_policy_info{" + shard + R"(,policy="volatile-lru"})", 1));
}

}  // namespace
}  // namespace freshet::support
