#pragma once

#include <optional>
#include <string>

#include "db/database.h"
#include "db/schema_poller.h"
#include "postgres/client/connection.h"
#include "postgres/replication/positions.h"
#include "postgres/replication/snapshot.h"
#include "postgres/schema/inspector.h"
#include "postgres/setup/publication_repairer.h"
#include "rules/rule_list.h"

namespace freshet::postgres {

struct DatabaseOptions {
  ConnectOptions connect;
  std::string name;        ///< Of the slot and of the publication.
  bool read_only = false;  ///< Follow a copy of the slot, and mend nothing.
};

class Database final : public db::Database {
 public:
  /// Throws ConnectionError.
  Database(DatabaseOptions options, const rules::Rules& rules);

  /// Also throws NotReady. A slot that is gone or lost is made again, as long as the publication shows that this
  /// database is meant to be followed.
  std::unique_ptr<db::ChangeLog> follow(const db::FollowOptions& options) override;
  bool followed() override;
  std::vector<bool> visible(std::span<const model::TransactionId> transactions) override;
  db::Barrier barrier() override;
  void nudge() override { positions_.nudge(); }
  db::Review review(db::Depth depth) override;
  void follow_shapes(std::span<const db::ShapeQuery> shapes) override;
  std::string session() override;
  bool never_written(model::RelationId relation) override;
  std::vector<db::FoundRow> lookup(model::LookupId query, std::span<const db::Values> arguments) override;

 private:
  ConnectOptions same_host() const { return connection_.same_host(options_.connect); }
  std::string current_snapshot();
  bool has_unannounced_change(const std::string& snapshot);

  DatabaseOptions options_;
  rules::RuleList rules_;
  Connection connection_;
  Positions positions_;
  Inspector inspector_;
  PublicationRepairer repairer_;
  db::SchemaPoller<Connection, ConnectOptions> schema_poller_;
  std::optional<Snapshot> snapshot_;
  std::string looked_at_snapshot_;
  std::string reviewed_snapshot_;  ///< From before the catalog was last read.
  std::string reviewed_settings_;
  bool has_new_shapes_ = false;  ///< Their tables may have to be published.
};

/// The NotReady for a database that `setup` has not seen.
[[noreturn]] void throw_not_set_up(const std::string& name);

}  // namespace freshet::postgres
