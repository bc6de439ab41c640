#include "postgres/load_servers.h"

#include <algorithm>

#include "base/log.h"
#include "postgres/snapshot.h"
#include "postgres/sql/replica_commits.sql.h"
#include "postgres/syntax.h"

namespace freshet::postgres {
namespace {

constexpr std::size_t kPositionConnections = 4;

// The control file's timeline trails a failover. Until it has caught up, the replica is passed over.
constexpr const char* kReplicaState =
    "select pg_is_in_recovery(), coalesce(pg_last_wal_replay_lsn(), '0/0'), system_identifier || ' ' ||"
    " (select oid from pg_database where datname = current_database()) || ' ' ||"
    " lpad(upper(to_hex(greatest(timeline_id, min_recovery_end_timeline))), 8, '0')"
    " from pg_control_system(), pg_control_checkpoint(), pg_control_recovery()";

Pool<LoadSession>::Open opener(const std::string& url, bool standby) {
  return [url, standby](Instant deadline) {
    return std::make_unique<LoadSession>(ConnectOptions{.url = url, .standby = standby, .deadline = deadline});
  };
}

}  // namespace

LoadServers::LoadServers(LoadServerOptions options)
    : options_(std::move(options)),
      primary_(options_.connections, opener(options_.url, false)),
      positions_(kPositionConnections, [this](Instant deadline) {
        return std::make_unique<PositionSession>(ConnectOptions{.url = options_.url, .deadline = deadline});
      }) {
  check_url(options_.url);
  for (const std::string& url : options_.replicas) {
    check_url(url);
    replicas_.emplace_back(options_.connections, opener(url, true));
  }
}

protocol::Position LoadServers::barrier() {
  const Instant deadline = now() + options_.position_timeout;
  return positions_.use(deadline, [deadline](PositionSession& session) {
    session.connection.set_deadline(deadline);
    const protocol::Barrier barrier = session.positions.barrier();
    if (!barrier.flushed) session.positions.nudge();
    return barrier.position;
  });
}

Result LoadServers::load(const LoadQuery& query) {
  const Instant deadline = std::min(query.deadline, now() + options_.timeout);
  // A replica that hangs must leave the primary time to answer. Once it has shown life, the query gets all the time.
  const Instant replica_deadline = now() + (deadline - now()) / 2;
  const std::size_t first = turn_++;
  for (std::size_t tried = 0; query.replica_floor && tried < replicas_.size() && now() < replica_deadline; ++tried) {
    Replica& replica = replicas_[(first + tried) % replicas_.size()];
    if (!replica.breaker.allows(options_.timeout)) continue;
    try {
      std::optional<Result> result = replica.pool.use(replica_deadline, [&](LoadSession& session) {
        session.connection().set_deadline(replica_deadline);
        return load_from_replica(session, query, deadline);
      });
      replica.breaker.succeeded();
      if (result) return std::move(*result);
    } catch (const ConnectionError& error) {
      log::debug("passing over a replica: {}", error.what());
      replica.breaker.failed();
    } catch (const Error& error) {
      // Recovery cancels queries that are in its way. If the query itself is wrong, the primary will say so.
      log::debug("passing over a replica: {}", error.what());
      replica.breaker.succeeded();
    }
  }
  return primary_.use(deadline,
                      [&](LoadSession& session) { return session.load(query.sql, query.parameters, deadline); });
}

std::optional<Result> LoadServers::load_from_replica(LoadSession& replica, const LoadQuery& query, Instant deadline) {
  replica.limit_statements(deadline);
  const Result state = replica.connection().query_often(kReplicaState);
  if (!state.flag(0, 0) || parse_lsn(state.text(0, 1)) < query.replica_floor->offset) return std::nullopt;
  Result result = replica.load(query.sql, query.parameters, deadline);
  if (!primary_shows_as_much(replica.connection(), state.text(0, 2), query.replica_floor->era, deadline)) {
    return std::nullopt;
  }
  return result;
}

// A replica can show a commit before the primary does: briefly as a rule, and for the whole wait under synchronous
// replication. A reader that got it from there could be followed by one that gets the older row from the primary.
bool LoadServers::primary_shows_as_much(Connection& replica, const std::string& history, const std::string& era,
                                        Instant deadline) {
  const auto read_primary = [&] {
    return positions_.use(deadline, [deadline](PositionSession& session) {
      session.connection.set_deadline(deadline);
      return session.positions.read();
    });
  };
  const Positions::Reading before = read_primary();
  if (before.history != history || before.barrier.position.era != era) return false;
  const Result ahead = replica.query_often(std::string(embedded::replica_commits_sql), {before.snapshot});
  if (ahead.rows() == 0) return true;
  const Snapshot after(read_primary().snapshot);
  for (std::size_t row = 0; row < ahead.rows(); ++row) {
    if (!after.has_ended(static_cast<std::uint32_t>(ahead.number(row, 0)))) return false;
  }
  return true;
}

}  // namespace freshet::postgres
