#include <semaphore>

#include "monitor/sampler.h"
#include "support/gateway/http_client.h"
#include "support/labels.h"
#include "support/servers/redis_cluster.h"
#include "support/site.h"

namespace freshet::support {
namespace {

const std::string kDatabaseUp = R"(freshet_server_up{server="database"})";
const std::string kRedisUp = R"(freshet_server_up{server="redis"})";

bool becomes_ready(const HttpPort& http) {
  return eventually([&] { return http.get("/readyz").status == 200; });
}

/// Answers once, and then hangs.
struct HangingProbe {
  std::counting_semaphore<>& answers;

  int read() {
    answers.acquire();
    return 7;
  }
};

LABEL_SUITE({quick});
TEST(Sampler, NeitherWaitsForAServerThatHangsNorShowsItsOldStatus) {
  using Sampler = monitor::Sampler<HangingProbe>;
  const Instant start = now();
  std::counting_semaphore<> answers(0);
  const Sampler sampler([&](const std::stop_token&) { return std::make_unique<HangingProbe>(HangingProbe{answers}); });
  EXPECT_FALSE(sampler.latest().status);
  answers.release();
  EXPECT_TRUE(eventually([&] { return sampler.latest(start).status == 7; }));
  EXPECT_THAT(sampler.latest(now() + 2 * Sampler::kOldest),
              testing::FieldsAre(std::nullopt, HasSubstr("has not answered for")));
  answers.release(1000);
}

LABEL_SUITE({tsan});
TEST(Health, AGatewayAndAStandbyGoThroughOutagesOfBothServers) {
  const HttpPort gateway;
  const HttpPort standby;
  Site site;
  BaseDeployment& servers = site.servers();
  servers.source_url += "?password=hunter2";
  site.serve(gateway.section() + item_rule("item:{id}"));
  servers.configure(standby.section() + item_rule("item:{id}"));
  const Background second({"run"}, servers.directory());
  ASSERT_TRUE(second.logs("standing by"));
  const std::string age =
      fmt::format(R"(freshet_watermark_age_seconds{{shard="127.0.0.1:{}/0"}})", servers.redis.port());
  EXPECT_TRUE(becomes_ready(gateway));
  EXPECT_TRUE(becomes_ready(standby));
  EXPECT_EQ(gateway.metric(R"(freshet_role{role="leader"})"), 1);
  EXPECT_EQ(standby.metric(R"(freshet_role{role="leader"})"), 0);
  EXPECT_EQ(standby.metric(R"(freshet_role{role="standby"})"), 1);
  EXPECT_FALSE(standby.metric(R"(freshet_hits_total{rule="item:{id}"})"));
  EXPECT_TRUE(standby.reaches("freshet_problems", 0));

  site.crash_database();
  EXPECT_TRUE(gateway.reaches(kDatabaseUp, 0));
  EXPECT_TRUE(standby.reaches(R"(freshet_role{role="starting"})", 1));
  EXPECT_TRUE(eventually([&] { return standby.get("/readyz").body.starts_with("the database cannot be read"); }));
  EXPECT_EQ(standby.get("/readyz").status, 503);
  EXPECT_EQ(standby.get("/healthz").status, 200);
  EXPECT_TRUE(becomes_ready(gateway));
  EXPECT_TRUE(eventually([&] { return gateway.metric(age) > 1 && !gateway.metric("freshet_retained_log_bytes"); }));
  for (const char* target : {"/readyz", "/metrics", "/page/overview"})
    EXPECT_THAT(standby.get(target).body, testing::Not(HasSubstr("hunter2")));

  servers.redis.kill();
  site.start_database();
  EXPECT_TRUE(gateway.reaches(kDatabaseUp, 1));
  EXPECT_TRUE(gateway.reaches(kRedisUp, 0));
  EXPECT_THAT(gateway.get("/readyz"), testing::FieldsAre(503, testing::_, StartsWith("Redis cannot be read")));
  EXPECT_EQ(gateway.get("/healthz").status, 200);
  EXPECT_FALSE(gateway.metric(age));
  EXPECT_TRUE(eventually([&] { return gateway.metric("freshet_retained_log_bytes").has_value(); }));

  servers.redis.start();
  EXPECT_TRUE(becomes_ready(gateway));
  EXPECT_TRUE(becomes_ready(standby));
  EXPECT_TRUE(gateway.reaches("freshet_problems", 0));
}

TEST(Health, OneShardWithoutAWatermarkIsAFinding) {
  const HttpPort http;
  sandbox::RedisCluster cluster;
  Site site;
  BaseDeployment& servers = site.servers();
  const auto address = [&cluster](std::size_t shard) {
    return fmt::format("127.0.0.1:{}/0", cluster.primary(shard).port());
  };
  servers.redis_url = cluster.url();
  servers.follow(http.section() + item_rule("item:{id}"));
  for (std::size_t shard = 0; shard < cluster.shards(); ++shard) {
    EXPECT_TRUE(eventually([&] {
      const std::optional<double> age =
          http.metric(fmt::format(R"(freshet_watermark_age_seconds{{shard="{}"}})", address(shard)));
      return age && *age < 10;
    }));
    EXPECT_TRUE(http.reaches(fmt::format(R"(freshet_redis_evicted_keys_total{{shard="{}"}})", address(shard)), 0));
  }

  // A leader that works on another Redis does not put the watermark back.
  servers.stop();
  servers.redis_url = servers.redis.url();
  servers.follow(item_rule("item:{id}"));
  cluster.primary(1).call({"FLUSHALL"});
  servers.redis_url = cluster.url();
  servers.configure(item_rule("item:{id}"));
  const os::Finished status = servers.freshet({"status"});
  EXPECT_EQ(status.status, 1);
  EXPECT_THAT(status.out, HasSubstr("problem: there is no watermark on " + address(1) + ", so"));
}

}  // namespace
}  // namespace freshet::support
