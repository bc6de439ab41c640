#include "postgres/replication/catch_up.h"

#include <fmt/core.h>

#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "postgres/client/syntax.h"

namespace freshet::postgres {
namespace {

// The caller has a pulse to keep.
constexpr Duration kStepPatience = std::chrono::seconds(1);
constexpr Duration kGatherRowsFor = Millis(2);

ConnectOptions in_a_hurry(ConnectOptions options) {
  options.deadline = now() + kStepPatience;
  return options;
}

/// The WAL writer flushes whole pages, and can leave half a record for seconds. A reader would wait for the rest.
model::Offset short_of_a_torn_record(model::Offset flushed) {
  constexpr std::uint64_t kSmallestPage = 1024;
  constexpr std::uint64_t kOverAUsualRecord = 64 * kSmallestPage;
  return flushed % kSmallestPage == 0 ? flushed - kOverAUsualRecord : flushed;
}

}  // namespace

CatchUp::CatchUp(ConnectOptions options, std::string name, const CatchUpLimits& limits)
    : connection_(in_a_hurry(std::move(options))), name_(std::move(name)), limits_(limits) {}

bool CatchUp::begin(model::Offset from) {
  const Result found = connection_.query(
      "select restart_lsn, confirmed_flush_lsn, pg_current_wal_flush_lsn() from pg_replication_slots"
      " where slot_name = $1 and restart_lsn is not null"
      // The slot gives up little of its log until the end, whereas a stream does so all along.
      " and (safe_wal_size is null or safe_wal_size > pg_current_wal_flush_lsn() - $2::pg_lsn)",
      {name_, format_lsn(from)});
  if (found.rows() == 0) return false;
  from_ = from;
  end_ = short_of_a_torn_record(parse_lsn(found.text(0, 2)));
  if (!pays_to_catch_up({parse_lsn(found.text(0, 0)), parse_lsn(found.text(0, 1))}, from_, end_)) return false;

  connection_.execute(
      "select set_config('temp_file_limit', '2GB', false)"
      " where current_setting('temp_file_limit') = '-1' and has_parameter_privilege('temp_file_limit', 'set')");
  // The timeouts end the session, and with it the copy, if this process is paused, cut off or has hung up.
  copy_ = connection_
              .execute(fmt::format("set lock_timeout = 0; set statement_timeout = 0; set idle_session_timeout = '60s';"
                                   " set tcp_user_timeout = '60s'; set client_connection_check_interval = '1s';"
                                   " select slot_name from pg_copy_logical_replication_slot({0},"
                                   " ({0} || '_catch_up_' || pg_backend_pid())::name, true)",
                                   literal(name_)))
              .text(0, 0);
  if (places_of_copy().confirmed > from_) throw Error("another follower has moved the slot");
  ask_for_chunk();
  return true;
}

SlotPlaces CatchUp::places_of_copy() {
  connection_.set_deadline(now() + kStepPatience);
  const Result found = connection_.query(
      "select restart_lsn, confirmed_flush_lsn from pg_replication_slots where slot_name = $1 and restart_lsn is not "
      "null",
      {copy_});
  if (found.rows() == 0) throw Error("the copy of the slot has been lost");
  return {parse_lsn(found.text(0, 0)), parse_lsn(found.text(0, 1))};
}

void CatchUp::ask_for_chunk() {
  const std::optional<model::Offset> stop = next_stop(places_of_copy(), from_, end_);
  if (!stop) throw Error(fmt::format("a transaction spans over {} of log", format_bytes(kMostDecodedInACall)));
  chunk_ = {.stop = *stop};
  rows_.start(
      fmt::format("copy (select data from pg_logical_slot_get_binary_changes({}, '{}', null, 'proto_version', '1',"
                  " 'publication_names', {}, 'messages', 'true')) to stdout (format binary)",
                  literal(copy_), format_lsn(chunk_.stop), literal(identifier(name_))));
}

bool CatchUp::read(Decoder& decoder, Instant deadline) {
  while (rows_.has_more_rows()) {
    if (decoder.weight() >= kBatchWeight) return true;
    if (const std::optional<std::string_view> row = rows_.next_row()) {
      feed(*row, decoder);
    } else if (rows_.has_more_rows()) {
      if (now() >= deadline || !await_rows(decoder.weight() > 0 ? now() + kGatherRowsFor : deadline)) return true;
    }
  }
  if (chunk_.stop < end_) {
    if (chunk_.bytes > limits_.chunk_bytes) throw Error(fmt::format("a chunk came to {}", format_bytes(chunk_.bytes)));
    ask_for_chunk();
    return true;
  }
  decoder.note_progress(end_);
  return false;
}

bool CatchUp::await_rows(Instant deadline) {
  const Instant began = now();
  const bool heard = connection_.receive(deadline);
  chunk_.waited += now() - began;
  if (chunk_.waited > limits_.chunk_wait) throw Error("PostgreSQL takes too long over a chunk");
  return heard;
}

void CatchUp::feed(std::string_view row, Decoder& decoder) {
  constexpr std::size_t kSignatureAndFlags = 15;
  WireReader reader(row);
  if (std::exchange(chunk_.bytes, chunk_.bytes + row.size()) == 0) {
    reader.bytes(kSignatureAndFlags);
    reader.bytes(reader.number<std::uint32_t>());
  }
  if (reader.number<std::uint16_t>() == UINT16_MAX) return;
  const std::string_view message = reader.bytes(reader.number<std::uint32_t>());

  // The copy begins where the slot was confirmed, which is earlier. A table is described only once, wherever that is.
  WireReader head(message);
  const char type = head.letter();
  if (type == 'B') {
    const auto commit = head.number<std::uint64_t>();
    passing_over_ = commit < from_ || commit >= end_;
  }
  if (!passing_over_ || type == 'R') decoder.feed(message);
}

void end_catch_ups(Connection& connection, const std::string& name) {
  try {
    connection.query(
        "select pg_terminate_backend(active_pid) from pg_replication_slots"
        " where temporary and database = current_database() and slot_name = $1 || '_catch_up_' || active_pid",
        {name});
  } catch (const SqlError& error) {
    log::warning("an earlier follower still has a temporary copy of the slot, and cannot be ended: {}", error.what());
  }
}

}  // namespace freshet::postgres
