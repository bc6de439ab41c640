#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "net/reserved_port.h"
#include "sandbox/redis_server.h"

namespace freshet::sandbox {

struct RedisClusterOptions {
  std::size_t shards = 3;
  std::size_t replicas = 0;  ///< Of each shard.
  Millis node_timeout{1000};
  std::vector<std::string> arguments;  ///< For every node. They must not ask for a password.
};

/// A throwaway Redis Cluster on free loopback ports. Shards are numbered from 0, and begin with equal ranges of slots,
/// in order. A replica is promoted only by the calls here, so a busy machine causes no failover. Failures throw Error.
/// Not thread-safe.
class RedisCluster {
 public:
  /// Returns once every node serves, which Redis puts off for two seconds.
  explicit RedisCluster(RedisClusterOptions options = {});

  /// redis+cluster://127.0.0.1:P1,127.0.0.1:P2, with every node.
  std::string url() const;

  std::size_t shards() const { return shards_.size(); }
  RedisServer& primary(std::size_t shard) { return shards_.at(shard).front()->server; }
  RedisServer& replica(std::size_t shard, std::size_t index = 0) { return shards_.at(shard).at(index + 1)->server; }

  /// As Redis computes it.
  int slot_of(std::string_view key);

  /// The shard that has the slot. An open slot is still its old owner's.
  std::size_t owner_of(int slot) const { return owners_.at(static_cast<std::size_t>(slot)); }

  /// Adds a primary without slots or replicas, and returns its shard's number once it serves.
  std::size_t add_shard();

  /// The steps of a migration. move_keys() returns how many it moved; close_slot() first moves those that are left.
  void open_slot(int slot, std::size_t to_shard);
  std::size_t move_keys(int slot, std::size_t to_shard, std::size_t at_most = std::numeric_limits<std::size_t>::max());
  void move_key(std::string_view key, std::size_t to_shard);
  void close_slot(int slot, std::size_t to_shard);

  /// All of the steps.
  void move_slot(int slot, std::size_t to_shard);

  /// CLUSTER FAILOVER: the shard's primary and its first replica change places, and nothing is lost. Returns once
  /// every node knows.
  void fail_over(std::size_t shard);

  /// Kills the shard's primary, and returns once the others have elected its first replica and serve again. That
  /// takes three shards. The dead node is then replica(shard).
  void kill_and_fail_over(std::size_t shard);

  /// Starts the node that kill_and_fail_over() killed, and returns once it has caught up as a replica.
  void rejoin(std::size_t shard);

 private:
  struct Node {
    explicit Node(const RedisClusterOptions& options);

    net::ReservedPort bus_port;
    RedisServer server;
    std::string id;
    bool is_dead = false;
  };

  Node& add_node();
  void introduce_nodes();

  /// Returns once every live node knows every node's role, and serves.
  void await_agreement();
  bool agrees(const Node& node) const;

  RedisClusterOptions options_;
  std::deque<Node> nodes_;
  std::vector<std::vector<Node*>> shards_;  ///< The primary first.
  std::vector<std::size_t> owners_;
};

}  // namespace freshet::sandbox
