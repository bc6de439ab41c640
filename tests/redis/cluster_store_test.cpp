#include "redis/cluster/cluster_store.h"

#include <gmock/gmock.h>

#include "follower/watermark_writer.h"
#include "model/evidence.h"
#include "model/merged_watermark.h"
#include "redis/client/topology.h"
#include "redis/store/fill_store.h"
#include "redis/store/store.h"
#include "support/base_deployment.h"
#include "support/labels.h"
#include "support/servers/redis_cluster.h"

namespace freshet::support {
namespace {

LABEL_FILE({tsan});

const model::Manifest kEveryKey{.rules = {{"rule", {"", ".*"}}}};
const std::string kClusterEra = "0123456789abcdef";

/// The follower's steps on a cluster, one at a time, and what a reader would make of them.
class ClusterSteps {
 public:
  explicit ClusterSteps(const std::string& url)
      : endpoint_(redis::Endpoint::parse(url)), readers_(redis::open_fill_store(endpoint_, "freshet", kPatience)) {
    restart();
    watermark_writer_->claim({.era = kClusterEra}, kEveryKey);
  }

  std::optional<redis::ClusterStore> store;

  const std::optional<model::Watermark>& restart() {
    watermark_writer_.emplace(store.emplace(endpoint_, "freshet", kPatience));
    return watermark_writer_->watermark();
  }

  void advance() { watermark_writer_->move({.applied = ++applied_, .as_of = store->time()}, nullptr); }

  /// Returns the keys that a purge of the stray slots finds.
  Keys purge_strays() {
    // Once round the shards, to hear of every move.
    for (int round = 0; round < 3; ++round) store->time();
    store->begin_purge();
    Keys found;
    model::ScanPage page;
    do {
      page = store->scan_strays(page.cursor, "[^f]*", 1000);
      found.insert(found.end(), page.keys.begin(), page.keys.end());
    } while (page.cursor != 0);
    store->end_purge();
    advance();
    return found;
  }

  /// Whether a reader finds that the latest advance() speaks for `key`.
  bool speaks_for(std::string_view key) {
    endpoint_.topology->fresh_layout(now() + kPatience);
    const model::ShardReading shard = readers_->look({&key, 1}, true).shards.at(0);
    const auto parsed = watermarks_.of(shard.reading.watermark, shard.reading.node);
    return !shard.keys.empty() && parsed && parsed->speaks_for(key) && parsed->mark.applied == applied_;
  }

  int home_of(std::string_view key) { return endpoint_.topology->fresh_layout(now() + kPatience)->node_for(key).home; }

 private:
  redis::Endpoint endpoint_;
  std::unique_ptr<model::FillStore> readers_;
  model::WatermarkParser watermarks_{[] { return kEveryKey.encode(); }};
  std::optional<follower::WatermarkWriter> watermark_writer_;
  model::Offset applied_ = 0;
};

// With two shards, "b", "c" and "f" are on the first, and "a" is on the second.
TEST(ClusterStore, SpeaksForASlotOnlyWhileItIsAtRestAndOnceItIsPurged) {
  sandbox::RedisCluster cluster({.shards = 2, .node_timeout = Millis(15'000)});
  ClusterSteps steps(cluster.url());
  const int slot = cluster.slot_of("b");
  for (const std::string& key : Keys{"b", model::guard_key("b"), "{b}2", "c"})
    cluster.primary(0).call({"SET", key, "old"});
  steps.advance();
  EXPECT_TRUE(steps.speaks_for("a") && steps.speaks_for("b"));

  // With the guard on one node and the key on the other, no one command can remove both.
  cluster.open_slot(slot, 1);
  cluster.move_key(model::guard_key("b"), 1);
  steps.store->invalidate(Keys{"b"}, model::Position{kClusterEra, 9});
  for (const std::size_t shard : {0U, 1U}) {
    EXPECT_EQ(cluster.primary(shard).call({"CLUSTER", "COUNTKEYSINSLOT", std::to_string(slot)}).integer, 1 - shard);
  }
  EXPECT_EQ(steps.purge_strays(), Keys());
  EXPECT_FALSE(steps.speaks_for("{b}2"));

  cluster.close_slot(slot, 1);
  steps.advance();
  EXPECT_FALSE(steps.speaks_for("b"));
  EXPECT_TRUE(steps.speaks_for("a") && steps.speaks_for("c"));
  EXPECT_EQ(steps.purge_strays(), Keys{"{b}2"});
  EXPECT_TRUE(steps.speaks_for("b"));

  // A sweep is not redirected: it just misses a key that is away, even if the key comes back.
  cluster.open_slot(cluster.slot_of("c"), 1);
  steps.store->scan(0, "*", 1000);
  cluster.close_slot(cluster.slot_of("c"), 1);
  cluster.move_slot(cluster.slot_of("c"), 0);
  steps.advance();
  EXPECT_FALSE(steps.speaks_for("c"));
  EXPECT_EQ(steps.purge_strays(), Keys{"c"});

  // The owner forgets of a move, as in a failover, while a key is away. That misses a delete, and comes back.
  const std::size_t newcomer = cluster.add_shard();
  const std::string slot_of_c = std::to_string(cluster.slot_of("c"));
  cluster.open_slot(cluster.slot_of("c"), newcomer);
  cluster.move_key("c", newcomer);
  cluster.primary(0).call({"CLUSTER", "SETSLOT", slot_of_c, "STABLE"});
  steps.store->invalidate(Keys{"c"}, std::nullopt);
  // A node with no slots that answers slowly is passed over for a while.
  ASSERT_TRUE(eventually([&] {
    EXPECT_EQ(steps.purge_strays(), Keys());
    return !steps.speaks_for("c");
  }));
  cluster.primary(newcomer).call(
      {"MIGRATE", "127.0.0.1", std::to_string(cluster.primary(0).port()), "c", "0", "60000"});
  cluster.primary(newcomer).call({"CLUSTER", "SETSLOT", slot_of_c, "STABLE"});
  EXPECT_TRUE(eventually([&] { return steps.purge_strays() == Keys{"c"}; }));

  // The watermark's own slot moves, and takes a copy along.
  const int home = steps.home_of("c");
  cluster.open_slot(home, 1);
  cluster.move_keys(home, 1);
  steps.advance();
  steps.speaks_for("c");  // From which a reader learns of the move.
  EXPECT_TRUE(steps.speaks_for("c"));
  cluster.close_slot(home, 1);
  EXPECT_EQ(steps.purge_strays(), Keys());
  EXPECT_TRUE(steps.speaks_for("a") && steps.speaks_for("c"));
  EXPECT_TRUE(speaks_for_every_slot(steps.restart().value()));

  // One shard's loss is no other's.
  cluster.primary(0).call({"FLUSHALL"});
  EXPECT_THROW(steps.advance(), follower::WatermarkLost);
  const model::SlotSet left = model::decode_slots(steps.restart().value().slots);
  EXPECT_TRUE(left[model::key_slot("a")]);
  EXPECT_FALSE(left[model::key_slot("c")]);

  EXPECT_TRUE(redis::remove_checkpoints(redis::Endpoint::parse(cluster.url()), "freshet"));
  EXPECT_EQ(cluster.primary(1).call({"KEYS", "freshet:*"}).elements.size(), 0);
}

TEST(EvictedWatermark, IsPutBackButOneThatWasSwappedAwayIsLost) {
  const sandbox::RedisServer server({.arguments = {"--maxmemory-policy", "allkeys-random"}});
  redis::Store store(redis::Endpoint::parse(server.url()), "freshet", kPatience);
  follower::WatermarkWriter watermark_writer(store);
  watermark_writer.claim({.era = kClusterEra}, kEveryKey);

  const auto evict_all = [&] {
    server.call({"CONFIG", "SET", "maxmemory", "1"});
    ASSERT_TRUE(eventually([&] { return server.call({"DBSIZE"}).integer == 0; }));
    server.call({"CONFIG", "SET", "maxmemory", "0"});
  };
  evict_all();
  watermark_writer.move({.applied = 1}, nullptr);
  EXPECT_EQ(follower::WatermarkWriter(store).watermark(), watermark_writer.watermark());
  EXPECT_EQ(store.read_checkpoint().manifest, kEveryKey.encode());

  evict_all();
  server.call({"SWAPDB", "0", "1"});
  EXPECT_THROW(watermark_writer.move({.applied = 2}, nullptr), follower::WatermarkLost);
}

}  // namespace
}  // namespace freshet::support
