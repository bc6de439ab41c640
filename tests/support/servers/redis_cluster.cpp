#include "support/servers/redis_cluster.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "redis/client/connection.h"
#include "support/servers/redis_await.h"

namespace freshet::sandbox {
namespace {

constexpr std::size_t kClusterSlots = 16384;
constexpr std::size_t kKeysPerMigrate = 100;
constexpr std::chrono::seconds kClusterPatience(60);

RedisOptions cluster_node_options(const RedisClusterOptions& options, std::uint16_t bus_port) {
  return {.arguments = options.arguments,
          .config = fmt::format(R"(cluster-enabled yes
cluster-port {}
cluster-node-timeout {}
cluster-replica-no-failover yes
cluster-replica-validity-factor 0
cluster-allow-replica-migration no
)",
                                bus_port, options.node_timeout.count())};
}

/// The fields of a node's line in a reply to CLUSTER NODES: id, address, flags, primary, ping, pong, epoch, link,
/// slots.
std::vector<std::string_view> node_line(std::string_view nodes, std::string_view id) {
  for (const std::string_view line : split(nodes, '\n')) {
    if (line.starts_with(id)) return split(line, ' ');
  }
  return {};
}

void migrate_keys(const RedisServer& from, const RedisServer& to, const std::vector<std::string>& keys) {
  std::vector<std::string> command{"MIGRATE", "127.0.0.1", std::to_string(to.port()), "", "0", "60000", "KEYS"};
  command.insert(command.end(), keys.begin(), keys.end());
  redis::Connection(redis::Endpoint::parse(from.url()), kClusterPatience).run(redis::Pipeline().add_all(command));
}

}  // namespace

RedisCluster::Node::Node(const RedisClusterOptions& options)
    : server(cluster_node_options(options, bus_port.number())), id(server.call({"CLUSTER", "MYID"}).text) {}

RedisCluster::RedisCluster(RedisClusterOptions options) : options_(std::move(options)) {
  for (std::size_t shard = 0; shard < options_.shards; ++shard) {
    shards_.push_back({&add_node()});
    const std::size_t first = owners_.size();
    owners_.resize(kClusterSlots * (shard + 1) / options_.shards, shard);
    primary(shard).call({"CLUSTER", "ADDSLOTSRANGE", std::to_string(first), std::to_string(owners_.size() - 1)});
    for (std::size_t index = 0; index < options_.replicas; ++index) shards_.back().push_back(&add_node());
  }
  introduce_nodes();
  for (std::size_t shard = 0; shard < shards(); ++shard) {
    for (std::size_t index = 0; index < options_.replicas; ++index) {
      replica(shard, index).call({"CLUSTER", "REPLICATE", shards_[shard].front()->id});
    }
  }
  for (std::size_t shard = 0; shard < shards(); ++shard) {
    for (std::size_t index = 0; index < options_.replicas; ++index) replica(shard, index).catch_up_with(primary(shard));
  }
  await_agreement();
}

std::string RedisCluster::url() const {
  std::vector<std::string> addresses;
  addresses.reserve(nodes_.size());
  for (const Node& node : nodes_) addresses.push_back(fmt::format("127.0.0.1:{}", node.server.port()));
  return "redis+cluster://" + join(addresses, ",");
}

int RedisCluster::slot_of(std::string_view key) {
  return static_cast<int>(primary(0).call({"CLUSTER", "KEYSLOT", key}).integer);
}

std::size_t RedisCluster::add_shard() {
  shards_.push_back({&add_node()});
  introduce_nodes();
  await_agreement();
  return shards() - 1;
}

void RedisCluster::open_slot(int slot, std::size_t to_shard) {
  const std::size_t from = owner_of(slot);
  primary(to_shard).call({"CLUSTER", "SETSLOT", std::to_string(slot), "IMPORTING", shards_[from].front()->id});
  primary(from).call({"CLUSTER", "SETSLOT", std::to_string(slot), "MIGRATING", shards_[to_shard].front()->id});
}

std::size_t RedisCluster::move_keys(int slot, std::size_t to_shard, std::size_t at_most) {
  const RedisServer& from = primary(owner_of(slot));
  std::size_t moved = 0;
  while (moved < at_most) {
    const std::string count = std::to_string(std::min(at_most - moved, kKeysPerMigrate));
    redis::Reply found = from.call({"CLUSTER", "GETKEYSINSLOT", std::to_string(slot), count});
    if (found.elements.empty()) break;
    std::vector<std::string> keys;
    keys.reserve(found.elements.size());
    for (redis::Reply& key : found.elements) keys.push_back(std::move(key.text));
    migrate_keys(from, primary(to_shard), keys);
    moved += keys.size();
  }
  return moved;
}

void RedisCluster::move_key(std::string_view key, std::size_t to_shard) {
  migrate_keys(primary(owner_of(slot_of(key))), primary(to_shard), {std::string(key)});
}

void RedisCluster::close_slot(int slot, std::size_t to_shard) {
  move_keys(slot, to_shard);
  const auto tell = [&](std::size_t shard) {
    primary(shard).call({"CLUSTER", "SETSLOT", std::to_string(slot), "NODE", shards_[to_shard].front()->id});
  };
  // In the order of `redis-cli --cluster reshard`.
  const std::size_t from = owner_of(slot);
  tell(to_shard);
  tell(from);
  for (std::size_t shard = 0; shard < shards(); ++shard) {
    if (shard != to_shard && shard != from) tell(shard);
  }
  owners_[static_cast<std::size_t>(slot)] = to_shard;
  await_agreement();
}

void RedisCluster::move_slot(int slot, std::size_t to_shard) {
  open_slot(slot, to_shard);
  close_slot(slot, to_shard);
}

void RedisCluster::fail_over(std::size_t shard) {
  replica(shard).catch_up_with(primary(shard));
  replica(shard).call({"CLUSTER", "FAILOVER"});
  std::swap(shards_[shard][0], shards_[shard][1]);
  await_agreement();
}

void RedisCluster::kill_and_fail_over(std::size_t shard) {
  RedisServer& heir = replica(shard);
  primary(shard).kill();
  shards_[shard][0]->is_dead = true;
  heir.call({"CONFIG", "SET", "cluster-replica-no-failover", "no"});
  std::swap(shards_[shard][0], shards_[shard][1]);
  await_agreement();
  heir.call({"CONFIG", "SET", "cluster-replica-no-failover", "yes"});
  heir.release_replication();
}

void RedisCluster::rejoin(std::size_t shard) {
  replica(shard).start();
  shards_[shard][1]->is_dead = false;
  await_agreement();
  replica(shard).catch_up_with(primary(shard));
}

RedisCluster::Node& RedisCluster::add_node() {
  Node& node = nodes_.emplace_back(options_);
  // Distinct epochs spare the nodes the rounds of gossip in which they would settle them.
  if (owners_.size() < kClusterSlots) node.server.call({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(nodes_.size())});
  return node;
}

void RedisCluster::introduce_nodes() {
  for (auto node = nodes_.begin(); node != nodes_.end(); ++node) {
    for (auto other = nodes_.begin(); other != node; ++other) {
      if (other->is_dead) continue;
      node->server.call({"CLUSTER", "MEET", "127.0.0.1", std::to_string(other->server.port()),
                         std::to_string(other->bus_port.number())});
    }
  }
  for (const Node& node : nodes_) {
    const auto knows_everyone = [&] {
      const std::string known = node.server.call({"CLUSTER", "NODES"}).text;
      return std::ranges::all_of(nodes_, [&](const Node& other) { return !node_line(known, other.id).empty(); });
    };
    if (!node.is_dead) await_redis(node.server, "form a cluster", knows_everyone, kClusterPatience);
  }
}

void RedisCluster::await_agreement() {
  for (const Node& node : nodes_) {
    if (!node.is_dead)
      await_redis(node.server, "agree on its nodes' roles", [&] { return agrees(node); }, kClusterPatience);
  }
}

bool RedisCluster::agrees(const Node& node) const {
  const std::string known = node.server.call({"CLUSTER", "NODES"}).text;
  for (const std::vector<Node*>& shard : shards_) {
    for (const Node* member : shard) {
      const std::vector<std::string_view> line = node_line(known, member->id);
      if (line.size() < 8) return false;
      const bool has_slots = line.size() > 8;
      const bool has_failed =
          std::ranges::any_of(split(line[2], ','), [](std::string_view flag) { return flag.starts_with("fail"); });
      const std::string_view its_primary =
          member == shard.front() ? std::string_view("-") : std::string_view(shard.front()->id);
      if (member->is_dead ? has_slots : has_failed || line[3] != its_primary) return false;
    }
    // A node that takes a slot raises its epoch only above those that it knows of. Were that too low, a late message
    // from the old owner would take the slot back, and the two would point at each other for good.
    const Node& leader = *shard.front();
    const std::string own = leader.server.call({"CLUSTER", "NODES"}).text;
    if (node_line(known, leader.id)[6] != node_line(own, leader.id).at(6)) return false;
  }
  return node.server.call({"CLUSTER", "INFO"}).text.find("cluster_state:ok") != std::string::npos;
}

}  // namespace freshet::sandbox
