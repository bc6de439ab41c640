#pragma once

#include <optional>
#include <string>

#include "db/load_router.h"
#include "mysql/query/load_session.h"
#include "mysql/replication/positions.h"
#include "mysql/replication/visible_offset_tracker.h"

namespace freshet::mysql {

class LoadServers final : public db::LoadServers {
 public:
  /// Throws ConfigError.
  explicit LoadServers(const db::LoadServerOptions& options);

  model::Position barrier() override;
  db::Loaded load(const db::LoadQuery& query) override;

 private:
  struct Primary {
    Connection& connection;
    Positions positions{connection};
    std::string era;  ///< Of the tracker.
    std::optional<VisibleOffsetTracker> visible_offsets;
  };

  /// How far a replica has got in the log of the server that it follows.
  struct Progress {
    std::string server;
    model::Offset applied = 0;
    model::Offset received = 0;
  };

  static std::optional<Progress> read_progress(Connection& replica);
  std::optional<db::Loaded> load_from_replica(LoadSession& replica, const db::LoadQuery& query, Instant deadline);
  bool primary_shows_as_much(const Progress& replica, const std::string& era, Instant deadline);

  db::LoadRouter<LoadSession> router_;
  db::PositionPool<Connection, Primary> positions_;
};

}  // namespace freshet::mysql
