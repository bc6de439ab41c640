#include "redis/client.h"

#include <utility>

namespace freshet::redis {
namespace {

constexpr std::size_t kPooledConnections = 64;
constexpr Duration kRestAfterFailure = Millis(200);

}  // namespace

Client::Client(Endpoint endpoint, Duration timeout)
    : endpoint_(std::move(endpoint)),
      timeout_(timeout),
      breaker_(kRestAfterFailure),
      pool_(kPooledConnections, [this](Instant) { return std::make_unique<Connection>(endpoint_, timeout_); }) {}

std::vector<Reply> Client::run(const Pipeline& pipeline) {
  return use([&pipeline](Connection& connection) { return connection.run(pipeline); });
}

std::vector<Reply> Client::run_unless_down(const Pipeline& pipeline) {
  if (!breaker_.allows(timeout_)) throw ConnectionError("Redis at " + endpoint_.address() + " failed a moment ago.");
  return run(pipeline);
}

}  // namespace freshet::redis
