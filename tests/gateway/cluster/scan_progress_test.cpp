#include <gmock/gmock.h>

#include "audit/scan/key_scan.h"
#include "follower/deletes/walks.h"
#include "redis/store/store.h"
#include "support/labels.h"
#include "support/servers/redis_cluster.h"

namespace freshet::support {
namespace {

// Redis 7.0, Valkey and Redis 8 each have a run.
LABEL_TEST({tsan, redis8});
TEST(ScanProgress, IsTheShareOfAClustersKeysThatHaveBeenSeen) {
  constexpr double kKeys = 20'000;
  sandbox::RedisCluster cluster({.shards = 2, .node_timeout = Millis(15'000)});
  const redis::Endpoint endpoint = redis::Endpoint::parse(cluster.url());
  redis::Pipeline sets;
  for (int number = 0; number < kKeys; ++number) sets.add({"SET", "item:" + std::to_string(number), "cached"});
  // Each node takes its own keys, and turns the others away.
  for (const std::size_t shard : {0U, 1U}) {
    redis::Connection(redis::Endpoint::parse(cluster.primary(shard).url()))
        .exchange(sets, now() + std::chrono::minutes(1));
  }

  double seen = 0;
  double last = 0;
  const auto expect_progress = [&](std::size_t keys, double progress) {
    seen += static_cast<double>(keys);
    EXPECT_NEAR(progress, seen / kKeys, 0.03);
    EXPECT_GE(progress, std::exchange(last, progress));
  };
  const std::unique_ptr<model::Store> store = redis::open_store(endpoint, "freshet");
  model::ScanPage page;
  do {
    page = store->scan(page.cursor, "*", 500);
    expect_progress(page.keys.size(), page.progress);
  } while (page.cursor != 0);
  EXPECT_EQ(last, 1);

  seen = last = 0;
  for (audit::KeyScan scan(endpoint, ""); !scan.done();) {
    const std::size_t keys = scan.next().size();
    expect_progress(keys, scan.progress());
  }
  EXPECT_EQ(last, 1);

  // A sweep's first half looks for guards, of which there are none.
  model::SweepList everything;
  everything.add({"item:", ".*"}, {"item:", ".*"});
  follower::ScanWalk walk(*store, nullptr);
  walk.begin(everything);
  seen = last = 0;
  for (follower::Walk::Page found; !found.last;) {
    found = walk.page();
    if (!found.keys.empty()) expect_progress(found.keys.size(), 2 * walk.progress() - 1);
  }
  EXPECT_EQ(walk.progress(), 1);
}

}  // namespace
}  // namespace freshet::support
