#include "support/servers/redis_sentinel.h"

#include <fmt/core.h>

#include <utility>

#include "support/servers/redis_await.h"

namespace freshet::sandbox {
namespace {

constexpr std::string_view kMonitoredName = "mymaster";

// A busy machine must cause no failover.
constexpr std::string_view kPatientMillis = "60000";

/// From a list in which names and values alternate.
std::string sentinel_field(const redis::Reply& fields, std::string_view name) {
  for (std::size_t index = 0; index + 1 < fields.elements.size(); index += 2) {
    if (fields.elements[index].text == name) return fields.elements[index + 1].text;
  }
  return {};
}

}  // namespace

RedisSentinel::RedisSentinel() : primary_(std::make_unique<RedisServer>()), replica_(std::make_unique<RedisServer>()) {
  replica_->call({"REPLICAOF", "127.0.0.1", std::to_string(primary_->port())});
  replica_->catch_up_with(*primary_);
  const std::string config = fmt::format(R"(sentinel monitor {0} 127.0.0.1 {1} 1
sentinel down-after-milliseconds {0} {2}
sentinel failover-timeout {0} 3000
)",
                                         kMonitoredName, primary_->port(), kPatientMillis);
  sentinel_ = std::make_unique<RedisServer>(RedisOptions{.arguments = {"--sentinel"}, .config = config});
  // Left alone, it looks at the servers every ten seconds, and stands still for thirty after a hiccup of two.
  await_redis(sentinel(), "start as a sentinel", [&] {
    sentinel().call({"SENTINEL", "DEBUG", "INFO-PERIOD", "300", "PUBLISH-PERIOD", "200", "TILT-PERIOD", "1000"});
    return true;
  });
  await_replica();
}

std::string RedisSentinel::url(int database) const {
  return fmt::format("redis+sentinel://127.0.0.1:{}/{}/{}", sentinel_->port(), kMonitoredName, database);
}

void RedisSentinel::fail_over() {
  await_redis(sentinel(), "begin a failover", [&] {
    sentinel().call({"SENTINEL", "FAILOVER", kMonitoredName});
    return true;
  });
  await_new_primary();
}

void RedisSentinel::kill_and_fail_over() {
  // A replica that has been cut off for ten times as long is not promoted.
  sentinel().call({"SENTINEL", "SET", kMonitoredName, "down-after-milliseconds", "1500"});
  primary_->kill();
  await_new_primary();
  sentinel().call({"SENTINEL", "SET", kMonitoredName, "down-after-milliseconds", kPatientMillis});
}

void RedisSentinel::rejoin() {
  replica_->start();
  await_replica();
}

void RedisSentinel::await_replica() {
  replica_->catch_up_with(*primary_);
  await_redis(sentinel(), "find the replica", [&] {
    const redis::Reply primary = sentinel().call({"SENTINEL", "MASTER", kMonitoredName});
    const redis::Reply replicas = sentinel().call({"SENTINEL", "REPLICAS", kMonitoredName});
    return sentinel_field(primary, "flags") == "master" && replicas.elements.size() == 1 &&
           sentinel_field(replicas.elements[0], "flags") == "slave" &&
           sentinel_field(replicas.elements[0], "master-link-status") == "ok";
  });
}

void RedisSentinel::await_new_primary() {
  std::swap(primary_, replica_);
  await_redis(sentinel(), "fail over", [&] {
    return sentinel_field(sentinel().call({"SENTINEL", "MASTER", kMonitoredName}), "port") ==
           std::to_string(primary_->port());
  });
  primary_->release_replication();
}

}  // namespace freshet::sandbox
