#include "postgres/query/load_servers.h"

#include <functional>

#include "postgres/client/syntax.h"
#include "postgres/query/replica_commits.sql.h"
#include "postgres/replication/snapshot.h"

namespace freshet::postgres {
namespace {

// The control file's timeline trails a failover. Until it has caught up, the replica is passed over.
constexpr const char* kReplicaState =
    "select pg_is_in_recovery(), coalesce(pg_last_wal_replay_lsn(), '0/0'), system_identifier || ' ' ||"
    " (select oid from pg_database where datname = current_database()) || ' ' ||"
    " lpad(upper(to_hex(greatest(timeline_id, min_recovery_end_timeline))), 8, '0')"
    " from pg_control_system(), pg_control_checkpoint(), pg_control_recovery()";

}  // namespace

LoadServers::LoadServers(const db::LoadServerOptions& options) : router_(options), positions_(options) {
  check_url(options.url);
  for (const std::string& url : options.replicas) check_url(url);
}

model::Position LoadServers::barrier() {
  return positions_.use([](Positions& positions) { return positions.reachable_barrier(Positions::Reuse::no); });
}

model::Position LoadServers::least_barrier() {
  return positions_.use([](Positions& positions) { return positions.reachable_barrier(Positions::Reuse::yes); });
}

db::Loaded LoadServers::load(const db::LoadQuery& query) {
  return router_.load(
      query, [&](LoadSession& replica, Instant deadline) { return load_from_replica(replica, query, deadline); });
}

std::optional<db::Loaded> LoadServers::load_from_replica(LoadSession& replica, const db::LoadQuery& query,
                                                         Instant deadline) {
  replica.limit_statements(deadline);
  const Result state = replica.connection().query_often(kReplicaState);
  if (!state.flag(0, 0) || parse_lsn(state.text(0, 1)) < query.replica_floor->offset) return std::nullopt;
  db::Loaded rows = replica.load(query, deadline);
  if (!primary_shows_as_much(replica.connection(), state.text(0, 2), query.replica_floor->era, deadline)) {
    return std::nullopt;
  }
  return rows;
}

// A replica can show a commit before the primary does: briefly as a rule, and for the whole wait under synchronous
// replication. A reader that got it from there could be followed by one that gets the older row from the primary.
bool LoadServers::primary_shows_as_much(Connection& replica, const std::string& history, const std::string& era,
                                        Instant deadline) {
  const auto read_primary = [&] { return positions_.use(std::mem_fn(&Positions::read), deadline); };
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
