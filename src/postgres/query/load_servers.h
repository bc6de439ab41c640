#pragma once

#include <optional>
#include <string>

#include "db/load_router.h"
#include "postgres/query/load_session.h"
#include "postgres/replication/positions.h"

namespace freshet::postgres {

class LoadServers final : public db::LoadServers {
 public:
  /// Throws ConfigError.
  explicit LoadServers(const db::LoadServerOptions& options);

  model::Position barrier() override;
  model::Position least_barrier() override;
  db::Loaded load(const db::LoadQuery& query) override;

 private:
  std::optional<db::Loaded> load_from_replica(LoadSession& replica, const db::LoadQuery& query, Instant deadline);
  bool primary_shows_as_much(Connection& replica, const std::string& history, const std::string& era, Instant deadline);

  db::LoadRouter<LoadSession> router_;
  db::PositionPool<Connection, Positions> positions_;
};

}  // namespace freshet::postgres
