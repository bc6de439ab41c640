#pragma once

#include <optional>
#include <set>
#include <string>

#include "model/position.h"
#include "mysql/client/connection.h"
#include "mysql/replication/heartbeat_writer.h"
#include "mysql/replication/snapshot_position.h"

namespace freshet::mysql {

/// How far the commits in the binlog are visible to other sessions. It never waits. Not thread-safe.
class VisibleOffsetTracker {
 public:
  /// Both must outlive this. With no `heartbeat_writer` it only reads, and on a MySQL without GTIDs it then moves only
  /// at a moment when no commit is under way.
  explicit VisibleOffsetTracker(Connection& connection, HeartbeatWriter* heartbeat_writer = nullptr)
      : connection_(connection), heartbeat_writer_(heartbeat_writer) {}

  /// Every commit before this is visible. It is zero, where a transaction could begin, or what advance() was given.
  model::Offset known() const { return known_; }

  /// Asks the server, and returns known(). A caller that knows the log to reach `logged`, and needs no more than that,
  /// can save the server a statement.
  model::Offset advance(std::optional<model::Offset> logged = std::nullopt);

 private:
  /// The commits that were under way when the log ended at `end`.
  struct Sighting {
    model::Offset end = 0;
    std::set<std::string> commits;
  };

  const std::string& gate_statement();
  void advance_on_mysql(std::optional<model::Offset> logged);

  Connection& connection_;
  HeartbeatWriter* heartbeat_writer_;
  SnapshotPosition snapshot_{connection_};
  std::string gate_statement_;
  model::Offset known_ = 0;
  std::optional<Sighting> awaited_;
  std::optional<Instant> busy_since_;
};

}  // namespace freshet::mysql
