#include "redis/cluster/absent_shards.h"

#include "base/log.h"
#include "redis/client/connection.h"
#include "redis/store/commands.h"

namespace freshet::redis {

void AbsentShards::add(const Node& node, std::string failure) {
  absences_[node.id] = {node.host, std::move(failure)};
  threads_.emplace_back([this, node](const std::stop_token& stop) { await(node, stop); });
}

void AbsentShards::await(const Node& node, const std::stop_token& stop) {
  // The destructor waits this long for one that hangs.
  constexpr Duration kAnswerWithin = Millis(500);
  while (!some_back_ && sleep_unless_stopped(Millis(100), stop)) {
    try {
      // A node that has just started answers PING, but refuses keys for two seconds.
      Connection(endpoint_.at(node.host), kAnswerWithin)
          .run_in_cluster(Pipeline().add({"GET", watermark_key("absent", node.home)}));
      some_back_ = true;
    } catch (const Error& error) {
      log::debug("a shard is still away: {}", error.what());
    }
  }
}

void AbsentShards::require_none_back() const {
  if (some_back_) throw ConnectionError("a shard of the cluster is back.");
}

}  // namespace freshet::redis
