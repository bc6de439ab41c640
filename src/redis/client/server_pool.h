#pragma once

#include <memory>
#include <utility>

#include "base/breaker.h"
#include "base/pool.h"
#include "redis/client/connection.h"

namespace freshet::redis {

/// Pooled connections to one server. Thread-safe.
class ServerPool {
 public:
  ServerPool(Endpoint endpoint, Duration timeout) : endpoint_(std::move(endpoint)), timeout_(timeout) {}

  /// Returns `work(connection)`. See Pool::use().
  template <class Work>
  auto use(const Work& work) {
    try {
      auto result = pool_.use(now() + timeout_, work);
      breaker_.succeeded();
      return result;
    } catch (const ConnectionError&) {
      breaker_.failed();
      throw;
    }
  }

  /// Throws ConnectionError for a moment after a failure.
  void require_up() {
    if (!breaker_.allows(timeout_)) throw ConnectionError("Redis at " + endpoint_.address() + " failed a moment ago.");
  }

 private:
  static constexpr std::size_t kConnections = 64;
  static constexpr Duration kRestAfterFailure = Millis(200);

  Endpoint endpoint_;
  Duration timeout_;
  Breaker breaker_{kRestAfterFailure};
  Pool<Connection> pool_{kConnections, [this](Instant) { return std::make_unique<Connection>(endpoint_, timeout_); }};
};

}  // namespace freshet::redis
