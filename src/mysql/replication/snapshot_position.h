#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "model/position.h"
#include "mysql/client/connection.h"

namespace freshet::mysql {

/// How far MariaDB's commits are visible, by binlog_snapshot_position. Its GTID variables move too early.
///
/// That is right when a commit has set it. But opening a file sets it too, and so does the checkpoint that follows,
/// either of which can overtake a commit that is not visible yet. So this reads the first events of each file, up to
/// the checkpoint that names the file itself, to see what ends at the position. Not thread-safe.
class SnapshotPosition {
 public:
  /// `connection` must outlive this.
  explicit SnapshotPosition(Connection& connection) : connection_(connection) {}

  /// Every commit before the result is visible. It is zero, or where a transaction could begin.
  model::Offset read();

 private:
  /// What has been read of the newest file.
  struct Head {
    std::string file;
    std::uint64_t read = 0;
    std::set<std::uint64_t> commit_ends;
    model::Offset checkpointed = 0;  ///< Of the file that the last checkpoint names. Earlier ones are all visible.
    std::uint64_t last_checkpoint_end = 0;  ///< Zero until a checkpoint has named this file.
    std::optional<Instant> no_waiter_since;
  };

  std::uint64_t read_position();
  void read_events_up_to(std::uint64_t position);
  bool no_commit_waits();

  Connection& connection_;
  Head head_;
};

}  // namespace freshet::mysql
