#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/breaker.h"
#include "base/pool.h"
#include "model/store/fill_store.h"
#include "redis/client/layout.h"
#include "redis/tracking/tracking_connection.h"

namespace freshet::redis {

/// Has Redis wake the readers that wait. Each blocks on a connection that tracks what it waits for, so no other thread
/// stands between. Those that wait for the same thing share one. Thread-safe.
class Waker {
 public:
  /// `name` is the follower's.
  Waker(Endpoint endpoint, std::string_view name, Duration timeout)
      : endpoint_(std::move(endpoint)), name_(name), timeout_(timeout) {}

  /// See FillStore::await().
  bool await(const model::Awaited& awaited, Duration patience);

 private:
  static constexpr std::size_t kMostWaits = 64;

  struct Server {
    Server(const Endpoint& endpoint, Duration timeout)
        : pool(kMostWaits, [=](Instant) { return std::make_unique<TrackingConnection>(endpoint, timeout); }) {}

    Pool<TrackingConnection> pool;
    Breaker breaker{std::chrono::seconds(10)};
  };

  struct Wait {
    std::condition_variable ended;
    bool has_ended = false;
  };

  /// A key of Redis, and what it was seen to hold.
  using Sight = std::pair<std::string, std::string>;

  std::shared_ptr<Server> server_at(const Host& host, const Layout& layout);
  bool listen(Server& server, const Sight& sight, Instant deadline) const;

  const Endpoint endpoint_;
  const std::string name_;
  const Duration timeout_;
  std::mutex mutex_;
  std::map<Host, std::shared_ptr<Server>> servers_;
  std::map<Sight, std::shared_ptr<Wait>> waits_;
};

}  // namespace freshet::redis
