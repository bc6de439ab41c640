#include <gmock/gmock.h>

#include "base/error.h"
#include "support/servers/redis_cluster.h"
#include "support/servers/redis_sentinel.h"

namespace freshet::sandbox {
namespace {

std::string answer_of(const RedisServer& server, std::initializer_list<std::string_view> command) {
  try {
    return server.call(command).text;
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(SandboxCluster, MovesASlotStepByStepToANewShard) {
  RedisCluster cluster({.shards = 2, .node_timeout = Millis(15'000)});
  const int slot = cluster.slot_of("a");
  const RedisServer& from = cluster.primary(cluster.owner_of(slot));
  from.call({"MSET", "{a}1", "one", "{a}2", "two", "{a}3", "three"});
  const std::size_t to = cluster.add_shard();

  cluster.open_slot(slot, to);
  cluster.move_key("{a}1", to);
  EXPECT_THAT(answer_of(from, {"GET", "{a}1"}), testing::HasSubstr("ASK"));
  EXPECT_EQ(answer_of(from, {"GET", "{a}2"}), "two");
  EXPECT_EQ(cluster.move_keys(slot, to, 1), 1);

  cluster.close_slot(slot, to);
  EXPECT_EQ(cluster.owner_of(slot), to);
  EXPECT_THAT(answer_of(from, {"GET", "{a}2"}), testing::HasSubstr("MOVED"));
  EXPECT_EQ(cluster.primary(to).call({"DBSIZE"}).integer, 3);
}

TEST(SandboxCluster, LosesWhatAHeldReplicaMissed) {
  RedisCluster cluster({.replicas = 1});
  const std::size_t shard = cluster.owner_of(cluster.slot_of("key"));
  cluster.primary(shard).call({"SET", "key", "old"});
  cluster.replica(shard).catch_up_with(cluster.primary(shard));
  cluster.replica(shard).hold_replication();
  cluster.primary(shard).call({"DEL", "key"});

  cluster.kill_and_fail_over(shard);
  EXPECT_EQ(answer_of(cluster.primary(shard), {"GET", "key"}), "old");

  cluster.rejoin(shard);
  cluster.fail_over(shard);
  EXPECT_EQ(answer_of(cluster.primary(shard), {"GET", "key"}), "old");
}

TEST(SandboxSentinel, LosesWhatAHeldReplicaMissed) {
  RedisSentinel redis;
  redis.primary().call({"SET", "key", "old"});
  redis.await_replica();
  redis.replica().hold_replication();
  redis.primary().call({"DEL", "key"});

  redis.kill_and_fail_over();
  EXPECT_EQ(answer_of(redis.primary(), {"GET", "key"}), "old");

  redis.rejoin();
  redis.fail_over();
  EXPECT_EQ(redis.primary().info("role"), "master");
  redis.await_replica();
  EXPECT_EQ(answer_of(redis.replica(), {"GET", "key"}), "old");
}

}  // namespace
}  // namespace freshet::sandbox
