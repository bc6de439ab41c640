#include "mysql/query/load_servers.h"

#include <utility>

#include "mysql/replication/binlog/place.h"

namespace freshet::mysql {

LoadServers::LoadServers(const db::LoadServerOptions& options) : router_(options), positions_(options) {
  Url::parse(options.url);
  for (const std::string& url : options.replicas) Url::parse(url);
}

model::Position LoadServers::barrier() {
  return positions_.use([](Primary& primary) { return primary.positions.barrier(); });
}

db::Loaded LoadServers::load(const db::LoadQuery& query) {
  return router_.load(
      query, [&](LoadSession& replica, Instant deadline) { return load_from_replica(replica, query, deadline); });
}

std::optional<LoadServers::Progress> LoadServers::read_progress(Connection& replica) {
  const Result status = replica.query("show replica status");
  if (status.rows.size() != 1) return std::nullopt;
  const auto offset = [&status](std::size_t file, std::size_t position) {
    return status.text(0, file).empty() ? 0 : binlog::offset_of(status.text(0, file), status.number(0, position));
  };
  const bool by_uuid = replica.flavour() == Flavour::mysql;
  return Progress{.server = status.text(0, status.column({by_uuid ? "Source_UUID" : "Master_Server_Id"})),
                  .applied = offset(status.column({"Relay_Source_Log_File", "Relay_Master_Log_File"}),
                                    status.column({"Exec_Source_Log_Pos", "Exec_Master_Log_Pos"})),
                  .received = offset(status.column({"Source_Log_File", "Master_Log_File"}),
                                     status.column({"Read_Source_Log_Pos", "Read_Master_Log_Pos"}))};
}

std::optional<db::Loaded> LoadServers::load_from_replica(LoadSession& replica, const db::LoadQuery& query,
                                                         Instant deadline) {
  const std::optional<Progress> before = read_progress(replica.connection());
  if (!before || before->applied < query.replica_floor->offset) return std::nullopt;
  db::Loaded rows = replica.load(query, deadline);
  const std::optional<Progress> after = read_progress(replica.connection());
  if (!after || after->server != before->server || after->received < before->applied ||
      !primary_shows_as_much(*after, query.replica_floor->era, deadline)) {
    return std::nullopt;
  }
  return rows;
}

// A replica can show a commit before the primary does: briefly as a rule, and for the whole wait under semi-synchronous
// replication. A reader that got it from there could be followed by one that gets the older row from the primary.
bool LoadServers::primary_shows_as_much(const Progress& replica, const std::string& era, Instant deadline) {
  const auto shows_as_much = [&](Primary& primary) {
    constexpr int kLooks = 4;
    if (primary.positions.barrier().era != era || primary.positions.server() != replica.server) return false;
    if (std::exchange(primary.era, era) != era) primary.visible_offsets.emplace(primary.connection);
    VisibleOffsetTracker& visible_offsets = *primary.visible_offsets;
    for (int look = 0; look < kLooks && visible_offsets.known() < replica.received; ++look) visible_offsets.advance();
    return visible_offsets.known() >= replica.received;
  };
  return positions_.use(shows_as_much, deadline);
}

}  // namespace freshet::mysql
