#pragma once

#include <cstdint>
#include <string>

#include "db/database.h"
#include "postgres/client/connection.h"

namespace freshet::postgres {

/// Where the last record before `insert`, the place of the next one, ends. They differ by a page's header.
model::Offset end_of_last_record(model::Offset insert, std::uint64_t page_size, std::uint64_t segment_size);

/// Takes barriers on a connection to the primary.
class Positions {
 public:
  /// `connection` must outlive this.
  explicit Positions(Connection& connection);

  struct Reading {
    db::Barrier barrier;
    std::string history;   ///< The system, the database and the timeline, which a replica shares.
    std::string snapshot;  ///< As pg_current_snapshot() prints it.
  };

  Reading read();

  /// See db::Database.
  db::Barrier barrier() { return read().barrier; }
  void nudge() { emit("freshet"); }

  enum class Reuse : bool { no, yes };
  /// See LoadServers::barrier(), and with `reuse` its least_barrier().
  model::Position reachable_barrier(Reuse reuse);

  /// A nudge that also makes the follower look at the schema.
  void ask_for_review();

 private:
  void emit(std::string_view prefix);

  Connection& connection_;
  std::string system_;
  std::uint64_t page_size_ = 0;
  std::uint64_t segment_size_ = 0;
  std::string run_;  ///< What `era_` was made from.
  std::string era_;
  model::Position reached_;          ///< The last reachable_barrier().
  std::uint64_t ended_by_then_ = 0;  ///< See Snapshot::count_ended().
  bool may_emit_ = true;
};

}  // namespace freshet::postgres
