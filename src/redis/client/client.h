#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "redis/client/layout.h"
#include "redis/client/routing.h"
#include "redis/client/server_pool.h"

namespace freshet::redis {

/// Pooled connections to the primaries, for commands that are safe to repeat. Calls throw Error. Thread-safe.
class Client {
 public:
  /// What to do about a server that failed a moment ago.
  enum class IfDown { try_it, give_up };

  struct Routed {
    std::vector<Reply> replies;
    std::vector<bool> strayed;  ///< For each: the node that the layout names did not run it.
  };

  Client(Endpoint endpoint, Duration timeout);

  /// Returns `work(connection)`, with a connection to the server that has `key`.
  template <class Work>
  auto use(std::string_view key, const Work& work) {
    if (only_) return only_->use(work);
    const std::shared_ptr<const Layout> known = layout();
    try {
      return pool_of(known->node_for(key).host)->use(work);
    } catch (const Error&) {
      doubt();
      throw;
    }
  }

  /// See Connection::run(). In a cluster it is route(), tried again while a slot is moving.
  std::vector<Reply> run(const Pipeline& pipeline, IfDown if_down = IfDown::try_it);

  /// As run(), for a caller that can do without.
  std::vector<Reply> run_unless_down(const Pipeline& pipeline) { return run(pipeline, IfDown::give_up); }

  /// Sends each command to its node, all nodes at once: see route_commands(). A node runs its commands in order, but
  /// those that it redirects come after all the others. An UNLINK whose keys are on two nodes removes them one by one,
  /// in order. The only error that is returned, and not thrown, is TRYAGAIN.
  Routed route(const Layout& layout, const Pipeline& pipeline, IfDown if_down);

  /// Only with a topology.
  std::shared_ptr<const Layout> layout();

  const Endpoint& endpoint() const { return endpoint_; }

 private:
  struct Share;

  void doubt() const;
  std::shared_ptr<ServerPool> pool_of(const Host& host);
  void exchange_all(std::span<Share> shares);
  Reply follow(const RoutedCommand& command, const Host& owner, Reply reply);
  Reply chase(std::string_view command, const Host& from, Reply reply);
  Reply send_to(const Host& host, const Pipeline& pipeline);

  Endpoint endpoint_;
  Duration timeout_;
  std::unique_ptr<ServerPool> only_;  ///< Without a topology.
  std::mutex mutex_;
  std::shared_ptr<const Layout> pooled_for_;
  std::map<Host, std::shared_ptr<ServerPool>> pools_;
};

}  // namespace freshet::redis
