#include "postgres/replication/positions.h"

#include <fmt/core.h>

#include "postgres/client/syntax.h"
#include "postgres/replication/decoder.h"
#include "postgres/replication/snapshot.h"

namespace freshet::postgres {

model::Offset end_of_last_record(model::Offset insert, std::uint64_t page_size, std::uint64_t segment_size) {
  constexpr std::uint64_t kSegmentHeader = 40;
  constexpr std::uint64_t kPageHeader = 24;
  if (insert % segment_size == kSegmentHeader) return insert - kSegmentHeader;
  return insert % page_size == kPageHeader ? insert - kPageHeader : insert;
}

Positions::Positions(Connection& connection) : connection_(connection) {
  const Result found = connection_.query(
      "select (select system_identifier from pg_control_system()) || ' ' ||"
      " (select oid from pg_database where datname = current_database()),"
      " current_setting('wal_block_size'), pg_size_bytes(current_setting('wal_segment_size')), pg_is_in_recovery()");
  if (found.flag(0, 3)) {
    throw ConnectionError(fmt::format("PostgreSQL at {} is a standby. Give the primary's URL.", connection_.address()));
  }
  system_ = found.text(0, 0);
  page_size_ = static_cast<std::uint64_t>(found.number(0, 1));
  segment_size_ = static_cast<std::uint64_t>(found.number(0, 2));
}

Positions::Reading Positions::read() {
  // The flush position would miss asynchronous commits, which are visible before they are flushed. A WAL file's name
  // begins with the timeline. A crash, unlike a clean restart, resets the statistics.
  const Result found = connection_.query_often(
      "select pg_current_wal_insert_lsn(), pg_current_wal_flush_lsn(), left(pg_walfile_name('1/1'), 8), stats_reset,"
      " pg_current_snapshot() from pg_stat_get_archiver()");
  const model::Offset offset = end_of_last_record(parse_lsn(found.text(0, 0)), page_size_, segment_size_);
  const std::string history = system_ + " " + found.text(0, 2);
  if (std::string run = history + found.text(0, 3); run != run_) {
    era_ = model::make_era(system_, run);
    run_ = std::move(run);
  }
  return {.barrier = {.position = {era_, offset}, .flushed = parse_lsn(found.text(0, 1)) >= offset},
          .history = history,
          .snapshot = found.text(0, 4)};
}

model::Position Positions::reachable_barrier(Reuse reuse) {
  const Reading reading = read();
  const std::uint64_t ended = Snapshot(reading.snapshot).count_ended();
  // While no transaction has ended, the same commits are visible. All that has been logged since is of open ones.
  if (reuse == Reuse::yes && ended == ended_by_then_ && reading.barrier.position.era == reached_.era) return reached_;
  if (!reading.barrier.flushed) nudge();
  // A nudge is one transaction, and changes no row.
  ended_by_then_ = ended + (reading.barrier.flushed ? 0 : 1);
  return reached_ = reading.barrier.position;
}

void Positions::ask_for_review() {
  emit(kDdlMessagePrefix);
}

void Positions::emit(std::string_view prefix) {
  try {
    if (may_emit_) connection_.query_often("select pg_logical_emit_message(true, $1, '')", {std::string(prefix)});
  } catch (const SqlError& error) {
    if (!error.denied()) throw;
    may_emit_ = false;
  }
  // This commits too, but is flushed only at the WAL writer's next round.
  if (!may_emit_) connection_.query("select pg_current_xact_id()");
}

}  // namespace freshet::postgres
