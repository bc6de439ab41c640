#include <fmt/core.h>

#include <csignal>

#include "explain/explained.h"
#include "support/gateway/http_client.h"
#include "support/labels.h"
#include "support/servers/redis_cluster.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;
using testing::Not;

/// Three shards that go on without one another, and keep their keys through a restart.
class DeadShard : public testing::Test {
 protected:
  void SetUp() override {
    site.servers().redis_url = cluster.url();
    site.sql("insert into item select id, 'old' from generate_series(3, 60) as id");
    site.serve(item_rule("item:{id}", kLoadName) + rule("page:{id}:{*}", "'item'") + http.section());
    RawClient client = site.client();
    for (int id = 1; id <= 60; ++id) {
      client({"GET", fmt::format("item:{}", id)});
      const std::string page = fmt::format("page:{}:a", id);
      cluster.primary(cluster.owner_of(model::key_slot(page))).call({"SET", page, "old"});
    }
  }

  std::size_t keys_on(std::size_t shard) { return cluster.primary(shard).call({"KEYS", "[ip]*"}).elements.size(); }

  std::string key_on(std::size_t shard) const {
    for (int id = 1;; ++id) {
      if (std::string key = fmt::format("item:{}", id); cluster.owner_of(model::key_slot(key)) == shard) return key;
    }
  }

  void expect_live_shards_to_go_on() {
    site.sql("update item set name = 'new' where id <= 60");
    EXPECT_TRUE(eventually([&] { return keys_on(1) + keys_on(2) == 0; }));
    const auto hits = [&] { return http.metric(R"(freshet_hits_total{rule="item:{id}"})"); };
    const auto is_vouched_for = [&] {
      const std::optional<double> before = hits();
      EXPECT_EQ(site.client()({"FRESHET.GET", key_on(1), "LATEST"}), bulk("new"));
      return hits() > before;
    };
    EXPECT_TRUE(eventually(is_vouched_for));
    EXPECT_THAT(site.client().pipeline({{"GET", key_on(0)}, {"PING"}}), ElementsAre(bulk("new"), "PONG"));
    EXPECT_THAT(site.servers().problems(), HasSubstr(fmt::format("127.0.0.1:{}/0 is down", cluster.primary(0).port())));
    EXPECT_TRUE(eventually([&] { return http.get("/readyz").status == 200; }));
  }

  void expect_its_return_to_spare_the_others() {
    site.servers().sync();
    EXPECT_EQ(keys_on(0), 0U);
    EXPECT_EQ(cluster.primary(1).call({"GET", key_on(1)}).text, "untouched");
    EXPECT_TRUE(eventually([&] { return site.servers().problems().empty(); }));
  }

  HttpPort http;
  sandbox::RedisCluster cluster{
      {.arguments = {"--cluster-require-full-coverage", "no", "--appendonly", "yes", "--appendfsync", "always"}}};
  Site site;
};

LABEL_TEST({tsan});
TEST_F(DeadShard, LeavesPurgesUnfinishedAndItsKeysUnknown) {
  cluster.primary(0).kill();
  site.sql("truncate item");
  const auto has_purge = [&](const std::string& purge) {
    const Explained live = explained(http, key_on(1));
    return !live.json["history"].is_null() && std::ranges::count(live.purges(), purge) > 0;
  };
  ASSERT_TRUE(eventually([&] { return has_purge("truncate: waiting"); }));
  const Explained unknown = explained(http, key_on(0));
  EXPECT_EQ(unknown.verdict(), "unknown");
  EXPECT_THAT(unknown.changes(), ElementsAre("truncate item: item:*"));
  // Until the cluster has agreed that the shard has failed, the command cannot even connect.
  EXPECT_TRUE(eventually([&] {
    const os::Finished purge = site.servers().freshet({"purge", "item:{id}"});
    EXPECT_EQ(purge.status, 2);
    return purge.err.find("a shard is down") != std::string::npos;
  }));
  cluster.primary(0).start();
  EXPECT_TRUE(eventually([&] { return has_purge("truncate: done"); }));
}

TEST_F(DeadShard, ThatHasFrozenHoldsUpNoOtherAndIsReplayed) {
  cluster.primary(0).signal(SIGSTOP);
  expect_live_shards_to_go_on();
  cluster.primary(0).signal(SIGCONT);
  site.servers().sync();
  EXPECT_EQ(keys_on(0), 0U);
  EXPECT_THAT(site.servers().follower().log(), Not(HasSubstr("no watermark speaks for")));
}

TEST_F(DeadShard, AtTheStartIsPurgedAloneOnceTheLogNoLongerReachesIt) {
  site.servers().stop();
  cluster.primary(0).kill();
  site.start_gateway();
  expect_live_shards_to_go_on();

  // The follower would keep the log for another minute.
  site.servers().stop();
  model::Offset resume = UINT64_MAX;
  for (const std::size_t shard : {1U, 2U}) {
    const std::string key = cluster.primary(shard).call({"KEYS", "freshet:*watermark*"}).elements.at(0).text;
    resume = std::min(resume, model::Watermark::decode(cluster.primary(shard).call({"GET", key}).text).resume);
  }
  site.sql(
      fmt::format("select pg_replication_slot_advance('freshet', '{:X}/{:X}')", resume >> 32U, resume & UINT32_MAX));
  cluster.primary(1).call({"SET", key_on(1), "untouched"});
  site.start_gateway();
  ASSERT_TRUE(site.servers().follower().logs("going on without a shard"));
  cluster.primary(0).start();
  expect_its_return_to_spare_the_others();
  EXPECT_THAT(site.servers().follower().log(), HasSubstr("no watermark speaks for"));
}

}  // namespace
}  // namespace freshet::support
