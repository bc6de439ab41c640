#pragma once

#include <optional>
#include <string>

#include "db/database.h"
#include "db/schema_poller.h"
#include "mysql/client/connection.h"
#include "mysql/replication/heartbeat_writer.h"
#include "mysql/replication/leader_lock.h"
#include "mysql/replication/positions.h"
#include "mysql/replication/visibility.h"
#include "mysql/schema/inspector.h"
#include "rules/rule_list.h"

namespace freshet::mysql {

struct DatabaseOptions {
  ConnectOptions connect;
  std::string name;                  ///< Of the follower.
  bool read_only = false;            ///< Take no lock, and commit no marker.
  bool trust_clean_restart = false;  ///< The server is never run without its binlog.
};

/// MySQL or MariaDB. A position is a file and a place in it, whether or not the server has GTIDs: an era lies within
/// one run of one server, and there they order all commits.
class Database final : public db::Database {
 public:
  /// It must outlive the log that it gives. Throws ConnectionError.
  Database(DatabaseOptions options, const rules::Rules& rules);

  /// With no `from`, it starts at the log's end.
  std::unique_ptr<db::ChangeLog> follow(const db::FollowOptions& options) override;

  db::Continuity trace(const db::TraceOptions& options) override;
  bool is_volatile(const std::string& table) override;
  bool followed() override;
  std::vector<bool> visible(std::span<const model::TransactionId> transactions) override;

  /// The server sends all of its log without being pushed.
  db::Barrier barrier() override;
  void nudge() override {}

  db::Review review(db::Depth depth) override;
  void follow_shapes(std::span<const db::ShapeQuery> shapes) override;
  std::string session() override;
  bool never_written(model::RelationId /*relation*/) override { return false; }

  std::vector<db::FoundRow> lookup(model::LookupId query, std::span<const db::Values> arguments) override {
    return inspector_.lookup(*reviewed_, query, arguments);
  }

  std::vector<db::Ancestors> ancestors(model::LookupId entry, std::span<const db::Values> keys) override {
    return inspector_.ancestors(*reviewed_, entry, keys);
  }

 private:
  template <class Query>
  auto promptly(const Query& query);
  ConnectOptions same_host() const { return connection_.same_host(options_.connect); }
  void look_for_changes(db::Depth depth);
  bool has_unlogged_change();

  DatabaseOptions options_;
  rules::RuleList rules_;
  Connection connection_;
  Positions positions_;
  Inspector inspector_;
  std::shared_ptr<const Inspection> reviewed_;  ///< The log has the inspector read again ahead of the next review.
  HeartbeatWriter heartbeat_writer_;
  Visibility visibility_;
  db::SchemaPoller<Connection, ConnectOptions> schema_poller_;
  std::optional<LeaderLock> leader_lock_;  ///< It is let go first, since the poller can take a while to end.
};

}  // namespace freshet::mysql
