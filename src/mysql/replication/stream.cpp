#include "mysql/replication/stream.h"

#include <algorithm>
#include <array>
#include <thread>
#include <utility>

#include "base/log.h"
#include "mysql/replication/effects.h"

namespace freshet::mysql {
namespace {

constexpr std::size_t kMostWeightInATake = std::size_t{1} << 20;
// Also when little of the log is wanted, the follower has other work to get back to.
constexpr int kMostStepsInATake = 50'000;

}  // namespace

ReplicationStream::ReplicationStream(const ReplicationOptions& options, Connection& connection, Inspector& inspector,
                                     Visibility& visibility)
    : start_(options.start),
      gap_(options.gap),
      anchor_(options.anchor),
      inspector_(inspector),
      visibility_(visibility),
      charsets_(connection),
      routines_(connection),
      binlog_reader_(options.binlog_reader),
      decoder_(*this),
      assembler_(visibility.witnesses()),
      handed_through_(start_) {}

model::Batch ReplicationStream::take(Instant deadline) {
  adopt_catalog();
  cascades_.forget();
  try {
    read(deadline);
  } catch (const FormatError& error) {
    throw db::LogBroken(error.what());
  }
  handed_through_ = std::max(handed_through_, decoder_.through());
  return {assembler_.take(), handed_through_};
}

void ReplicationStream::read(Instant deadline) {
  for (int step = 0; step < kMostStepsInATake && assembler_.weight() < kMostWeightInATake; ++step) {
    const auto patience = [&] {
      return assembler_.weight() > 0 || decoder_.through() > handed_through_ ? Instant() : deadline;
    };
    if (definition_ && !finish_definition(patience())) return;
    if (std::optional<binlog::Item> item = decoder_.next()) {
      std::visit([this](auto& content) { handle(content); }, *item);
    } else if (const std::optional<std::string_view> event = binlog_reader_.next(patience())) {
      decoder_.feed(*event);
      if (anchor_) anchor_->see(*event, decoder_.through());
    } else {
      return;
    }
  }
}

void ReplicationStream::adopt_catalog() {
  if (catalog_ == inspector_.catalog()) return;
  if (catalog_ && inspector_.catalog()->watches_more_than(*catalog_)) {
    assembler_.add_to_prepared(effects_of_doubt(
        *inspector_.catalog(), "may be changed by an XA transaction that was prepared before a rule read its tables"));
  }
  catalog_ = inspector_.catalog();
  decoder_.forget_tables();
  cascades_.forget();
}

bool ReplicationStream::finish_definition(Instant deadline) {
  if (!visibility_.visible(std::array{assembler_.witnessed()}).front()) {
    definition_pause_ = std::clamp<Duration>(2 * definition_pause_, Micros(100), Millis(20));
    std::this_thread::sleep_until(std::min(deadline, now() + definition_pause_));
    return false;
  }
  const std::vector<std::string> were_used = inspector_.redefined_by(*definition_);
  try {
    inspector_.refresh_after(*definition_);
  } catch (const SqlError& error) {
    if (!error.timed_out()) throw;
    if (!std::exchange(warned_of_lock_, true))
      log::warning("no key is dropped until a table that DDL has changed can be read: {}", error.what());
    return false;
  }
  add(effects_of_definition(*catalog_, *definition_));
  adopt_catalog();
  add(effects_of_definition(*catalog_, *definition_));
  assembler_.note_schema_change(were_used);
  assembler_.note_schema_change(inspector_.redefined_by(*definition_));
  definition_.reset();
  definition_pause_ = {};
  warned_of_lock_ = false;
  return true;
}

std::shared_ptr<const binlog::WantedTable> ReplicationStream::wanted(const TableName& table) {
  const WatchedTable* watched = catalog_->find(table);
  return watched == nullptr ? nullptr : watched->wanted;
}

bool ReplicationStream::append_text(unsigned collation, std::string_view text, std::string& out) {
  return charsets_.append_text(collation, text, out);
}

void ReplicationStream::handle(binlog::Begin& begin) {
  transaction_ = begin.offset;
  cascades_.begin_transaction();
  assembler_.begin(std::move(begin));
}

void ReplicationStream::handle(binlog::RowChange& row) {
  const auto table = catalog_->tables().find(row.change.relation->id);
  if (table == catalog_->tables().end()) return;
  std::vector<model::Change> cascaded;
  cascades_.follow(*catalog_, row.change, cascaded, row.cascades);
  if (table->second.ruled) assembler_.add(std::move(row.change));
  add(std::move(cascaded));
}

void ReplicationStream::handle(const binlog::Query& query) {
  Statement statement = query.legible ? Statement::parse(query.text, query.schema, query.backslash_escapes)
                                      : Statement{.understood = false};
  if (routines_.may_have_hidden_one(statement, transaction_, catalog_->naming())) {
    add(effects_of_doubt(*catalog_, "may have been written by a trigger, a view or a routine that is gone"));
  }
  if (statement.defines || !statement.understood) routines_.forget();
  if (!statement.written.empty() || !statement.called.empty() || !statement.read.empty()) {
    add(effects_of_write(*catalog_, statement, routines_.reach(statement, catalog_->naming())));
  }
  if (inspector_.is_touched_by(statement)) definition_ = std::move(statement);
}

void ReplicationStream::handle(const binlog::Prepare& prepare) {
  assembler_.prepare(prepare);
}

void ReplicationStream::handle(const binlog::Resolve& resolve) {
  if (assembler_.resolve(resolve)) return;
  add(effects_of_doubt(*catalog_, "may be changed by an XA transaction that was prepared before the follower started"));
}

void ReplicationStream::handle(const binlog::Doubt& doubt) {
  add(effects_of_doubt(*catalog_, doubt.cause));
}

void ReplicationStream::add(std::vector<model::Change> changes) {
  for (model::Change& change : changes) assembler_.add(std::move(change));
}

}  // namespace freshet::mysql
