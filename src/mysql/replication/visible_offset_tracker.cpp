#include "mysql/replication/visible_offset_tracker.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "mysql/client/prepared.h"
#include "mysql/replication/positions.h"

namespace freshet::mysql {
namespace {

// Most commits end by themselves sooner, and a marker costs the server one more.
constexpr Duration kPatienceBeforeMarker = Millis(2);

// Every account can read this table, even with performance_schema off. SHOW STATUS LIKE takes over twice as long.
constexpr const char* kCommitsUnderWay =
    "select variable_value, @@global.gtid_owned from performance_schema.session_status"
    " where variable_name = 'Ongoing_anonymous_transaction_count'";

/// From "uuid:7#12:8#15,uuid:3#9", each number with its session.
std::set<std::string> owned_gtids(std::string text) {
  std::ranges::replace(text, ',', ':');
  std::set<std::string> owned;
  for (const std::string_view piece : split(text, ':')) {
    if (piece.find('#') != std::string_view::npos) owned.emplace(trim(piece));
  }
  return owned;
}

}  // namespace

model::Offset VisibleOffsetTracker::advance(std::optional<model::Offset> logged) {
  if (connection_.flavour() == Flavour::mysql) {
    advance_on_mysql(logged);
  } else {
    known_ = std::max(known_, snapshot_.read());
  }
  return known_;
}

// It runs for nearly each commit, whose deletes wait for it.
const std::string& VisibleOffsetTracker::gate_statement() {
  if (!gate_statement_.empty()) return gate_statement_;
  try {
    connection_.query(
        Prepared(db::SqlTemplate(kCommitsUnderWay, db::Dialect::mysql), "freshet_commits_under_way").prepare());
    gate_statement_ = "execute freshet_commits_under_way";
  } catch (const SqlError& error) {
    // All sessions share max_prepared_stmt_count.
    log::debug("the gate's query is not prepared: {}", error.what());
    gate_statement_ = kCommitsUnderWay;
  }
  return gate_statement_;
}

// From before a commit is logged until it is visible, its session owns its GTID, or else is counted as anonymous.
void VisibleOffsetTracker::advance_on_mysql(std::optional<model::Offset> logged) {
  if (heartbeat_writer_ != nullptr && heartbeat_writer_->reached() > known_) {
    known_ = heartbeat_writer_->reached();
    return;
  }
  // A busy server is seldom seen at rest, and each such sight should then count for all that is logged.
  if (busy_since_ || awaited_) logged.reset();
  const std::vector<Result> found =
      connection_.query_each(logged ? gate_statement() : log_status_statement(connection_) + ";" + kCommitsUnderWay);
  Sighting sighting{logged ? *logged : log_end(found.front()), owned_gtids(found.back().text(0, 1))};
  const auto goes_on = [&sighting](const std::string& commit) { return sighting.commits.contains(commit); };
  if (awaited_ && std::ranges::none_of(awaited_->commits, goes_on)) {
    known_ = std::max(known_, awaited_->end);
    awaited_.reset();
  }
  if (found.back().text(0, 0) != "0") {
    if (!busy_since_) busy_since_ = now();
    if (heartbeat_writer_ != nullptr && now() >= *busy_since_ + kPatienceBeforeMarker)
      heartbeat_writer_->begin(sighting.end);
    return;
  }
  busy_since_.reset();
  if (sighting.commits.empty()) {
    known_ = std::max(known_, sighting.end);
  } else if (!awaited_) {
    awaited_ = std::move(sighting);
  }
}

}  // namespace freshet::mysql
