#pragma once

#include <set>
#include <span>
#include <vector>

#include "mysql/replication/transaction_assembler.h"
#include "mysql/replication/visible_offset_tracker.h"

namespace freshet::mysql {

/// Tells which logged transactions are visible, by the best means that the server has. Not thread-safe.
class Visibility {
 public:
  /// See VisibleOffsetTracker.
  Visibility(Connection& connection, HeartbeatWriter* heartbeat_writer)
      : connection_(connection), visible_offsets_(connection, heartbeat_writer) {}

  Witnesses& witnesses() { return witnesses_; }

  /// See db::Database::visible(). `transactions` are in the order of the log.
  std::vector<bool> visible(std::span<const model::TransactionId> transactions);

  /// Waits until all that is logged now is visible, and returns an offset up to which that holds.
  /// Throws Error if that takes long, and Stopped.
  model::Offset settle(const std::stop_token& stop);

 private:
  bool has_ended(model::TransactionId transaction) const;
  std::set<model::TransactionId> unfinished_xa_commits();

  Connection& connection_;
  VisibleOffsetTracker visible_offsets_;
  Witnesses witnesses_;
  binlog::GtidSet executed_;
};

}  // namespace freshet::mysql
