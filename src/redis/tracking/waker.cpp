#include "redis/tracking/waker.h"

#include <algorithm>

#include "base/log.h"
#include "model/guard.h"
#include "redis/client/topology.h"
#include "redis/store/commands.h"

namespace freshet::redis {
namespace {

// No notice comes from a server that has been replaced, and one of an expiry can be late.
constexpr Duration kLongestWait = Millis(250);

}  // namespace

bool Waker::await(const model::Awaited& awaited, Duration patience) {
  const Instant deadline = now() + std::min(patience, kLongestWait);
  const std::shared_ptr<const Layout> layout = known_layout(endpoint_);
  if (!layout || (awaited.lease.empty() && awaited.watermark.empty())) return false;
  const Node& node = layout->node_for(awaited.key);
  const Sight sight = awaited.lease.empty() ? Sight(watermark_key(name_, node), awaited.watermark)
                                            : Sight(model::guard_key(awaited.key), awaited.lease);

  std::unique_lock lock(mutex_);
  if (const auto found = waits_.find(sight); found != waits_.end()) {
    const std::shared_ptr<Wait> wait = found->second;
    wait->ended.wait_until(lock, deadline, [&wait] { return wait->has_ended; });
    return true;
  }
  const std::shared_ptr<Server> server = server_at(node.host, *layout);
  if (waits_.size() == kMostWaits || !server->breaker.allows(timeout_)) return false;
  const auto wait = std::make_shared<Wait>();
  waits_.emplace(sight, wait);
  lock.unlock();

  const bool has_listened = listen(*server, sight, deadline);
  lock.lock();
  waits_.erase(sight);
  wait->has_ended = true;
  lock.unlock();
  wait->ended.notify_all();
  return has_listened;
}

std::shared_ptr<Waker::Server> Waker::server_at(const Host& host, const Layout& layout) {
  if (const auto found = servers_.find(host); found != servers_.end()) return found->second;
  std::erase_if(servers_, [&layout](const auto& entry) { return !layout.has(entry.first); });
  return servers_[host] = std::make_shared<Server>(endpoint_.at(host), timeout_);
}

bool Waker::listen(Server& server, const Sight& sight, Instant deadline) const {
  const auto work = [&](TrackingConnection& tracking) {
    Connection& connection = tracking.connection();
    const Reply found = std::move(connection.run_in_cluster(Pipeline().add({"GET", sight.first})).front());
    if (is_about_slot(found)) return false;
    // A notice that is left from an earlier wait only costs the caller a look.
    while (found.text == sight.second && now() < deadline) {
      const TrackingConnection::Changes changes = tracking.take_changes();
      if (changes.is_flush || std::ranges::count(changes.names, sight.first) > 0) break;
      connection.await_pushes(deadline);
      connection.receive_pushes();
    }
    tracking.take_changes();
    return true;
  };
  try {
    const bool has_listened = server.pool.use(now() + timeout_, work);
    server.breaker.succeeded();
    return has_listened;
  } catch (const Error& error) {
    log::debug("readers poll for a while, since Redis does not wake them: {}", error.what());
    server.breaker.failed();
    return false;
  }
}

}  // namespace freshet::redis
