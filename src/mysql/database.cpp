#include "mysql/database.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/text.h"
#include "mysql/client/syntax.h"
#include "mysql/replication/binlog/place.h"
#include "mysql/replication/continuity.h"
#include "mysql/replication/stream.h"

namespace freshet::mysql {
namespace {

constexpr Duration kLeastRestAfterALook = std::chrono::seconds(5);
constexpr int kRestAfterALook = 100;

}  // namespace

Database::Database(DatabaseOptions options, const rules::Rules& rules)
    : options_(std::move(options)),
      rules_(rules),
      connection_(options_.connect),
      positions_(connection_),
      inspector_(connection_, same_host(), rules_.all()),
      heartbeat_writer_(same_host(), options_.name),
      visibility_(connection_, options_.read_only ? nullptr : &heartbeat_writer_),
      schema_poller_(same_host(), kLeastRestAfterALook, kRestAfterALook) {}

/// For the queries that are made all the time. While it waits for a primary that hangs, it follows no new one.
template <class Query>
auto Database::promptly(const Query& query) {
  if (!connection_.can_fail_over()) return query();
  connection_.set_deadline(now() + std::chrono::seconds(6));
  auto answer = query();
  connection_.set_deadline(Instant::max());
  return answer;
}

std::unique_ptr<db::ChangeLog> Database::follow(const db::FollowOptions& options) {
  require_binlog_in_files(connection_);
  if (!options_.read_only) leader_lock_.emplace(same_host(), options_.name);
  ReplicationOptions stream{
      .binlog_reader = {.connect = same_host()}, .start = options.from, .gap = options.skip_because};
  std::map<model::Offset, LogFile> files = list_log_files(connection_);
  if (stream.start != 0 && stream.gap.empty() && !files.contains(binlog::start_of_file(stream.start))) {
    stream.gap = "the server has purged the binlog from which the follower would resume";
  }
  const bool resumes = stream.start != 0 && stream.gap.empty();
  if (!options.era.empty()) {
    std::optional<Anchor> anchor = resumes ? Anchor::decode(options.anchor) : std::nullopt;
    if (!anchor) anchor = take_anchor(connection_, same_host(), positions_, options.era);
    stream.anchor.emplace(std::move(*anchor), options.era, positions_);
  }
  if (!resumes) {
    stream.start = visibility_.settle(options_.connect.stop);
    files = list_log_files(connection_);
  }
  const auto file = files.find(binlog::start_of_file(stream.start));
  if (file == files.end()) throw Error("the binlog was purged while the follower was starting");
  stream.binlog_reader.file = file->second.name;
  // The request has only 32 bits for it. Reading commits again does no harm.
  const std::uint64_t position = binlog::position_in_file(stream.start);
  stream.binlog_reader.position = static_cast<std::uint32_t>(
      position > std::numeric_limits<std::uint32_t>::max() ? binlog::kFirstPosition : position);
  // Only now, so that any DDL that this misses is in the stream.
  inspector_.refresh();
  if (!reviewed_) reviewed_ = inspector_.inspection();
  return std::make_unique<ReplicationStream>(stream, connection_, inspector_, visibility_);
}

db::Continuity Database::trace(const db::TraceOptions& options) {
  return trace_log(connection_, same_host(), positions_, options, options_.trust_clean_restart);
}

bool Database::is_volatile(const std::string& table) {
  constexpr std::array<std::string_view, 4> kDurableEngines{"INNODB", "MYISAM", "ARIA", "ROCKSDB"};
  const std::string engine = upper_case(reviewed_->catalog->of_rule(table).definition.engine);
  return !engine.empty() && std::ranges::find(kDurableEngines, engine) == kDurableEngines.end();
}

bool Database::followed() {
  return promptly([this] {
    connection_.require_writable();
    return has_leader(connection_, options_.name);
  });
}

std::vector<bool> Database::visible(std::span<const model::TransactionId> transactions) {
  return promptly([&] { return visibility_.visible(transactions); });
}

db::Barrier Database::barrier() {
  if (leader_lock_) leader_lock_->require_held();
  return promptly([this] {
    connection_.require_writable();
    return db::Barrier{positions_.barrier()};
  });
}

db::Review Database::review(db::Depth depth) {
  if (depth != db::Depth::quick) look_for_changes(depth);
  reviewed_ = inspector_.inspection();
  return {.schema = reviewed_->schema, .unfinished = depth != db::Depth::quick && schema_poller_.looking()};
}

void Database::follow_shapes(std::span<const db::ShapeQuery> shapes) {
  const std::vector<db::ShapeQuery> earlier = rules_.set_shapes(shapes);
  const std::shared_ptr<const Catalog> before = inspector_.catalog();
  try {
    inspector_.refresh_shapes();
  } catch (const ConnectionError&) {
    throw;
  } catch (const Error& error) {
    rules_.set_shapes(earlier);
    throw db::LookupError(error.what());
  }
  // The stream has passed over the changes of a table that is new here. They must be visible before a stamp is taken.
  if (before && inspector_.catalog()->watches_more_than(*before)) visibility_.settle(options_.connect.stop);
}

std::string Database::session() {
  return connection_
      .query(fmt::format(
          "select cast(json_object('server', {}, 'database', database(), 'syntax', @@global.sql_mode) as char)",
          kServerIdentity))
      .text(0, 0);
}

void Database::look_for_changes(db::Depth depth) {
  const std::shared_ptr<const Catalog> before = inspector_.catalog();
  try {
    // The stream reads the catalog after DDL. This is for grants, and for DDL that was kept out of the log.
    if (!before || has_unlogged_change()) inspector_.refresh();
    if (depth == db::Depth::full || !schema_poller_.looking()) inspector_.review_queries();
  } catch (const SqlError& error) {
    if (!error.timed_out() || !before) throw;
  }
  // The stream has passed over the changes of a table that is new here. They must be visible before its rules are
  // purged.
  if (before && inspector_.catalog()->watches_more_than(*before)) visibility_.settle(options_.connect.stop);
}

bool Database::has_unlogged_change() {
  if (!schema_poller_.ready()) return schema_poller_.take_news();
  schema_poller_.begin(inspector_.change_detector());
  return false;
}

}  // namespace freshet::mysql
