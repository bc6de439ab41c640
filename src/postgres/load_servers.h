#pragma once

#include <atomic>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "base/breaker.h"
#include "base/pool.h"
#include "postgres/load_session.h"
#include "postgres/positions.h"

namespace freshet::postgres {

/// See freshet::sql::Options.
struct LoadServerOptions {
  std::string url;
  std::vector<std::string> replicas;
  std::size_t connections = 1;
  Millis timeout{};
  Millis position_timeout{};
};

struct LoadQuery {
  std::string sql;
  std::vector<std::string> parameters;
  Instant deadline;
  std::optional<protocol::Position> replica_floor;  ///< Nothing: only the primary may serve it.
};

/// A primary and its replicas, for readers. Calls throw Error. Thread-safe.
class LoadServers {
 public:
  /// Connects when it is first used. Throws ConfigError.
  explicit LoadServers(LoadServerOptions options);

  /// A barrier that the log will reach promptly.
  protocol::Position barrier();

  /// Runs `query` in a new snapshot: on a replica if one is fit for it, else on the primary.
  Result load(const LoadQuery& query);

 private:
  struct PositionSession {
    explicit PositionSession(const ConnectOptions& options) : connection(options), positions(connection) {}

    Connection connection;
    Positions positions;
  };
  struct Replica {
    Replica(std::size_t size, Pool<LoadSession>::Open open) : pool(size, std::move(open)) {}

    Pool<LoadSession> pool;
    Breaker breaker{std::chrono::seconds(2)};
  };

  std::optional<Result> load_from_replica(LoadSession& replica, const LoadQuery& query, Instant deadline);
  bool primary_shows_as_much(Connection& replica, const std::string& history, const std::string& era, Instant deadline);

  LoadServerOptions options_;
  Pool<LoadSession> primary_;
  Pool<PositionSession> positions_;  ///< Its own, so that a barrier never queues behind slow loads.
  std::deque<Replica> replicas_;
  std::atomic<std::size_t> turn_ = 0;
};

}  // namespace freshet::postgres
