#include "postgres/database.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "postgres/replication/slot.h"
#include "postgres/replication/stream.h"
#include "postgres/setup/server.h"

namespace freshet::postgres {
namespace {

constexpr int kRestAfterALook = 50;

}  // namespace

void throw_not_set_up(const std::string& name) {
  throw NotReady(fmt::format("the database has no replication slot {}. Run `freshet setup`.", quoted(name)));
}

Database::Database(DatabaseOptions options, const rules::Rules& rules)
    : options_(std::move(options)),
      rules_(rules),
      connection_(options_.connect),
      positions_(connection_),
      inspector_(connection_, rules_.all(), options_.name),
      repairer_(connection_, inspector_),
      schema_poller_(same_host(), Duration::zero(), kRestAfterALook) {
  // Just over the session's statement_timeout. While it waits for a primary that hangs, it follows no new one.
  connection_.set_timeout(std::chrono::seconds(6));
}

std::unique_ptr<db::ChangeLog> Database::follow(const db::FollowOptions& options) {
  const std::string& name = options_.name;
  const std::optional<Slot> slot = read_slot(connection_, name);
  if (slot && slot->reader != 0 && !options_.read_only) {
    throw db::LogBusy(fmt::format("another follower holds the slot {}", quoted(name)));
  }
  const std::vector<std::string> obstacles = server_problems(read_server_facts(connection_), slot.has_value());
  if (!obstacles.empty()) throw NotReady(obstacles.front());

  reviewed_snapshot_ = current_snapshot();
  inspector_.refresh();
  if (!slot && (options_.read_only || !inspector_.catalog().publication)) throw_not_set_up(name);
  // A slot cannot decode what was logged before its publication was made.
  if (!options_.read_only && repairer_.mend()) inspector_.refresh();
  if (!inspector_.catalog().publication) {
    throw NotReady(fmt::format("the database has no publication {}. Run `freshet setup`.", quoted(name)));
  }

  std::string gap = options.skip_because;
  if (!slot) gap = "the replication slot was dropped, or stayed on an earlier primary";
  if (slot && slot->lost) gap = "the replication slot was lost: PostgreSQL removed log that it still needed";
  if (!gap.empty() && !options_.read_only) {
    log::warning("making the slot {} again, because {}", quoted(name), gap);
    if (slot) drop_slot(connection_, name);
    create_slot(connection_, name);
  }
  const ReplicationOptions stream{
      .connect = same_host(), .name = name, .from = options.from, .on_copy = options_.read_only, .gap = gap};
  return std::make_unique<ReplicationStream>(stream, [this] {
    if (!options_.read_only) end_catch_ups(connection_, options_.name);
    return read_slot(connection_, options_.name).value_or(Slot()).confirmed;
  });
}

bool Database::followed() {
  connection_.require_writable();
  return connection_.query_often("select from pg_replication_slots where slot_name = $1 and active", {options_.name})
             .rows() > 0;
}

db::Barrier Database::barrier() {
  connection_.require_writable();
  return positions_.barrier();
}

std::string Database::current_snapshot() {
  return connection_.query_often("select pg_current_snapshot()").text(0, 0);
}

std::vector<bool> Database::visible(std::span<const model::TransactionId> transactions) {
  const auto has_ended = [this](model::TransactionId id) {
    return snapshot_->has_ended(static_cast<std::uint32_t>(id));
  };
  // In a backlog one snapshot answers for thousands of commits. review() keeps it from growing old enough to wrap.
  if (!snapshot_ || !std::ranges::all_of(transactions, has_ended)) snapshot_.emplace(current_snapshot());
  std::vector<bool> result;
  for (const model::TransactionId id : transactions) result.push_back(has_ended(id));
  return result;
}

db::Review Database::review(db::Depth depth) {
  // A snapshot does not list transactions that began after the last one to end; age() counts those. Nothing announces
  // a change to the triggers themselves, such as a restore makes, or to the search_path.
  static const std::string sql = fmt::format(
      "select s, age(pg_snapshot_xmax(s)::xid) = 0, current_setting('synchronous_standby_names'),"
      " current_setting('application_name'), concat((select string_agg(xmin::text, ' ' order by oid) from "
      "pg_event_trigger),"
      " current_setting('search_path'), {}) from pg_current_snapshot() as s",
      kPathSettings);
  const Result state = connection_.query_often(sql);
  if (const std::string obstacle = standby_problem(state.text(0, 2), state.text(0, 3)); !obstacle.empty()) {
    throw NotReady(obstacle);
  }
  const std::string snapshot = state.text(0, 0);
  snapshot_.emplace(snapshot);
  const bool announced =
      inspector_.schema() && inspector_.schema()->announced && state.text(0, 4) == reviewed_settings_;
  const bool doubt = depth != db::Depth::quick && inspector_.in_doubt();
  if (depth == db::Depth::full || !announced || doubt || repairer_.due() ||
      (depth == db::Depth::routine && has_unannounced_change(snapshot))) {
    const bool changed =
        (snapshot != reviewed_snapshot_ || doubt || state.text(0, 4) != reviewed_settings_) && inspector_.refresh();
    reviewed_snapshot_ = snapshot;
    reviewed_settings_ = state.text(0, 4);
    const bool may_need_mending = std::exchange(has_new_shapes_, false) || changed || repairer_.due();
    if (!options_.read_only && may_need_mending && repairer_.mend()) inspector_.refresh();
  }
  return {.schema = inspector_.schema(),
          .quiet = state.flag(0, 1) && !snapshot_->has_gaps(),
          .unfinished = announced && !doubt && schema_poller_.looking()};
}

void Database::follow_shapes(std::span<const db::ShapeQuery> shapes) {
  const std::vector<db::ShapeQuery> earlier = rules_.set_shapes(shapes);
  has_new_shapes_ = true;
  try {
    inspector_.refresh_shapes();
  } catch (const ConnectionError&) {
    throw;
  } catch (const Error& error) {
    rules_.set_shapes(earlier);
    inspector_.refresh_shapes();
    throw db::LookupError(error.what());
  }
}

std::string Database::session() {
  return connection_
      .query(
          "select json_build_object('server', extract(epoch from pg_postmaster_start_time())::text,"
          " 'database', current_database(), 'syntax', 'on')")
      .text(0, 0);
}

bool Database::has_unannounced_change(const std::string& snapshot) {
  if (schema_poller_.looking()) return schema_poller_.take_news();
  if (schema_poller_.ready() && snapshot != reviewed_snapshot_ && snapshot != looked_at_snapshot_) {
    looked_at_snapshot_ = snapshot;
    schema_poller_.begin(inspector_.change_detector());
  }
  return false;
}

bool Database::never_written(model::RelationId relation) {
  try {
    // TRUNCATE gives it a new file, and a VACUUM that shrank it has counted its rows.
    return connection_
        .query(
            "select exists (select from pg_class where oid = $1 and (relkind = 'p' or (relkind = 'r'"
            " and relfilenode = oid and reltuples < 0 and pg_relation_size($1) = 0)))",
            {std::to_string(relation)})
        .flag(0, 0);
  } catch (const SqlError&) {
    return false;
  }
}

std::vector<db::FoundRow> Database::lookup(model::LookupId query, std::span<const db::Values> arguments) {
  return inspector_.via(query).run(connection_, arguments);
}

}  // namespace freshet::postgres
