#pragma once

#include <vector>

#include "base/breaker.h"
#include "base/pool.h"
#include "redis/connection.h"

namespace freshet::redis {

/// Pooled connections to one server, for commands that are safe to repeat. Calls throw Error. Thread-safe.
class Client {
 public:
  Client(Endpoint endpoint, Duration timeout);

  /// Returns `work(connection)`.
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

  /// See Connection::run().
  std::vector<Reply> run(const Pipeline& pipeline);

  /// As run(), for a caller that can do without: for a moment after a failure it throws at once.
  std::vector<Reply> run_unless_down(const Pipeline& pipeline);

 private:
  Endpoint endpoint_;
  Duration timeout_;
  Breaker breaker_;
  Pool<Connection> pool_;
};

}  // namespace freshet::redis
