#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include "base/breaker.h"
#include "base/log.h"
#include "base/pool.h"
#include "db/load_servers.h"

namespace freshet::db {

/// Connections to the primary that are only for positions, so that a barrier never queues behind slow loads. Each has a
/// State, which is made from a reference to it. Thread-safe.
template <class Connection, class State>
class PositionPool {
 public:
  explicit PositionPool(const LoadServerOptions& options)
      : timeout_(options.position_timeout), pool_(kConnections, [url = options.url](Instant deadline) {
          return std::make_unique<Session>(url, deadline);
        }) {}

  /// Returns `work(state)`, by `deadline` or else within the options' position_timeout. See Pool::use().
  template <class Work>
  auto use(const Work& work, std::optional<Instant> deadline = std::nullopt) {
    const Instant end = deadline.value_or(now() + timeout_);
    return pool_.use(end, [&](Session& session) {
      session.connection.set_deadline(end);
      session.connection.require_primary();
      return work(session.state);
    });
  }

 private:
  static constexpr std::size_t kConnections = 4;

  struct Session {
    Session(const std::string& url, Instant deadline) : connection({.url = url, .deadline = deadline}) {}

    Connection connection;
    State state{connection};
  };

  Millis timeout_;
  Pool<Session> pool_;
};

/// Chooses the server for each load. A Session is made from a URL, whether that is a replica's, and a deadline, and has
/// connection() and load(query, deadline). Thread-safe.
template <class Session>
class LoadRouter {
 public:
  explicit LoadRouter(const LoadServerOptions& options)
      : timeout_(options.timeout), primary_(options.connections, opener(options.url, false)) {
    for (const std::string& url : options.replicas) replicas_.emplace_back(options.connections, opener(url, true));
  }

  /// `from_replica(session, deadline)` gives nothing if that replica is not fit for the query.
  template <class FromReplica>
  Loaded load(const LoadQuery& query, const FromReplica& from_replica) {
    const Instant deadline = std::min(query.deadline, now() + timeout_);
    // A replica that hangs must leave the primary time to answer. Once it has shown life, the query gets all the time.
    const Instant replica_deadline = now() + (deadline - now()) / 2;
    const std::size_t first = turn_++;
    for (std::size_t tried = 0; query.replica_floor && tried < replicas_.size() && now() < replica_deadline; ++tried) {
      Replica& replica = replicas_[(first + tried) % replicas_.size()];
      if (!replica.breaker.allows(timeout_)) continue;
      try {
        std::optional<Loaded> rows = replica.pool.use(replica_deadline, [&](Session& session) {
          session.connection().set_deadline(replica_deadline);
          return from_replica(session, deadline);
        });
        replica.breaker.succeeded();
        if (rows) return std::move(*rows);
      } catch (const TooLarge&) {
        replica.breaker.succeeded();
        throw;
      } catch (const ConnectionError& error) {
        log::debug("passing over a replica: {}", error.what());
        replica.breaker.failed();
      } catch (const Error& error) {
        // Recovery cancels queries that are in its way. If the query itself is wrong, the primary will say so.
        log::debug("passing over a replica: {}", error.what());
        replica.breaker.succeeded();
      }
    }
    return primary_.use(deadline, [&](Session& session) { return session.load(query, deadline); });
  }

 private:
  struct Replica {
    Replica(std::size_t size, typename Pool<Session>::Open open) : pool(size, std::move(open)) {}

    Pool<Session> pool;
    Breaker breaker{std::chrono::seconds(2)};
  };

  static typename Pool<Session>::Open opener(const std::string& url, bool replica) {
    return [url, replica](Instant deadline) { return std::make_unique<Session>(url, replica, deadline); };
  }

  Millis timeout_;
  Pool<Session> primary_;
  std::deque<Replica> replicas_;
  std::atomic<std::size_t> turn_ = 0;
};

}  // namespace freshet::db
