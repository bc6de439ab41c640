#include "monitor/status.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "monitor/fallbacks.h"
#include "redis/client/topology.h"
#include "redis/cluster/cluster_store.h"

namespace freshet::monitor {
namespace {

// A healthy watermark is about a tenth of a second old.
constexpr Duration kOldWatermark = std::chrono::seconds(10);

std::optional<Eviction> read_eviction(redis::Connection& connection) {
  try {
    const std::vector<redis::Reply> replies =
        connection.run(redis::Pipeline().add({"INFO", "memory"}).add({"INFO", "stats"}));
    const auto evicted = parse_integer<std::uint64_t>(redis::info_field(replies[1].text, "evicted_keys"));
    if (!evicted) return std::nullopt;
    return Eviction{redis::info_field(replies[0].text, "maxmemory_policy"), *evicted};
  } catch (const redis::CommandError&) {
    return std::nullopt;
  }
}

/// Empty if there is none. Without `database`, any era will do.
std::string watermark_problem(const std::optional<DatabaseStatus>& database, const RedisStatus& cache) {
  std::vector<std::string> lacking;
  for (const ShardStatus& shard : cache.shards) {
    if (shard.failure.empty() && (shard.era.empty() || (database && shard.era != database->end.era)))
      lacking.push_back(shard.address);
  }
  if (lacking.size() == cache.shards.size())
    return "this Redis has no watermark for the database. See the follower's log, and its [redis] url.";
  if (!lacking.empty()) {
    return fmt::format(
        "there is no watermark on {}, so nothing vouches for the keys there. If that outlasts a purge, see the "
        "follower's log.",
        join(lacking, ", "));
  }
  if (std::ranges::any_of(cache.shards, [](const ShardStatus& shard) { return shard.age > kOldWatermark; }))
    return "the follower is behind or stuck. See its log.";
  return {};
}

}  // namespace

DatabaseStatus DatabaseProbe::read() {
  constexpr Duration kSchemaEvery = std::chrono::seconds(10);
  DatabaseStatus status{.end = source_->barrier(), .log = source_->log_state(retention_alarm_)};
  if (status.log && now() >= next_schema_) {
    const std::shared_ptr<const db::Schema> schema = source_->schema();
    next_schema_ = now() + kSchemaEvery;
    unfollowed_.clear();
    for (const auto& [name, table] : schema->tables) {
      if (table.exists() && table.blind.empty()) continue;
      unfollowed_.push_back(fmt::format("the table {} is not followed: {}. Run `freshet check`.", quoted(name),
                                        table.exists() ? table.blind : "it does not exist"));
    }
  }
  status.unfollowed = unfollowed_;
  return status;
}

std::optional<Millis> RedisStatus::backlog_age() const {
  if (!backlog.oldest) return std::nullopt;
  return std::max(Millis(0), std::chrono::floor<Millis>(backlog.time) - Millis(backlog.oldest->millis));
}

void RedisStatus::hold_to(const std::string& era) {
  for (ShardStatus& shard : shards) {
    if (shard.era != era) shard.age.reset();
  }
}

RedisProbe::RedisProbe(const redis::Endpoint& endpoint, const std::string& name, const rules::Rules& rules)
    : endpoint_(endpoint),
      backlog_key_(redis::BacklogKeys(name).state),
      store_(redis::open_live_store(endpoint, name)),
      backlog_(endpoint, name),
      drift_(rules) {}

std::optional<Eviction> RedisProbe::read_eviction_on(const std::string& address) {
  const std::shared_ptr<const redis::Layout> layout = endpoint_.topology->layout(now());
  for (const redis::Node& node : layout->nodes) {
    const redis::Endpoint server = endpoint_.at(node.host);
    if (server.address() == address) return read_eviction(servers_.try_emplace(address, server).first->second);
  }
  return std::nullopt;
}

void RedisProbe::read_backlog(RedisStatus& status) {
  if (endpoint_.is_cluster()) {
    const std::shared_ptr<const redis::Layout> layout = endpoint_.topology->layout(now());
    const std::string address = endpoint_.at(layout->node_for(backlog_key_).host).address();
    const auto is_down = [&](const ShardStatus& shard) { return shard.address == address && !shard.failure.empty(); };
    if (!layout->serves(backlog_key_) || std::ranges::any_of(status.shards, is_down)) return;
  }
  status.backlog = backlog_.state();
}

RedisStatus RedisProbe::read() {
  RedisStatus status;
  try {
    status.mark = model::Watermark::decode(store_->read_watermark());
  } catch (const FormatError&) {
    status.mark.reset();
  }
  if (const auto drift = status.mark ? drift_.read(*store_, *status.mark) : std::nullopt) {
    status.drift = drift->all();
    status.degraded = drift->uncached;
    status.degraded.insert(status.degraded.end(), drift->misfits.begin(), drift->misfits.end());
    status.degraded_rules = drift->degraded;
    status.uncached_rules = drift->uncached_rules;
    status.shapes = drift->shapes;
  }
  auto* single = dynamic_cast<redis::Store*>(store_.get());
  std::vector<redis::ClusterStore::Report> reports;
  if (single == nullptr) {
    reports = dynamic_cast<redis::ClusterStore&>(*store_).reports();
  } else {
    reports.push_back({single->connection().endpoint().address(), status.mark});
  }
  const Micros time = store_->time();
  std::ranges::sort(reports, {}, &redis::ClusterStore::Report::address);
  for (const auto& [address, mark, stray_slots, failure] : reports) {
    ShardStatus& shard =
        status.shards.emplace_back(ShardStatus{.address = address, .stray_slots = stray_slots, .failure = failure});
    if (single != nullptr) shard.eviction = read_eviction(single->connection());
    if (single == nullptr && failure.empty()) shard.eviction = read_eviction_on(address);
    if (!mark) continue;
    shard.era = mark->era;
    shard.swept = mark->swept;
    shard.pending = mark->purging.size() + mark->sweeping.size();
    if (mark->as_of != Micros(0)) shard.age = std::max(Micros(0), time - mark->as_of);
  }
  read_backlog(status);
  return status;
}

std::vector<std::string> problems_of(const std::optional<DatabaseStatus>& database,
                                     const std::optional<RedisStatus>& cache, const std::string& no_leader) {
  if (database && !database->log) return {"the database has no replication slot. Run `freshet setup`."};
  std::vector<std::string> problems;
  if (!no_leader.empty()) {
    problems.push_back(no_leader);
  } else if (cache) {
    problems.push_back(watermark_problem(database, *cache));
  }
  for (const ShardStatus& shard : cache ? cache->shards : std::vector<ShardStatus>()) {
    if (!shard.failure.empty())
      problems.push_back(
          fmt::format("the shard {} is down, and the others go on without it: {}", shard.address, shard.failure));
  }
  if (database && database->led() && cache && cache->mark && cache->mark->era == database->end.era) {
    problems.insert(problems.end(), cache->drift.begin(), cache->drift.end());
    problems.insert(problems.end(), cache->degraded.begin(), cache->degraded.end());
    for (const auto& [rule, error] : cache->mark->report.failing_lookups) {
      problems.push_back(
          fmt::format("a lookup of the rule {} has failed, so changes drop more of its keys than they must: {}",
                      quoted(rule), one_line(error)));
    }
    std::ranges::move(fallback_problems(cache->mark->index), std::back_inserter(problems));
  }
  if (database) problems.insert(problems.end(), {database->log->retention_problem, database->log->unbounded});
  if (cache && cache->backlog_age() > kOldWatermark)
    problems.emplace_back("write-behind is behind or stuck. See the log of `freshet run`.");
  if (const std::uint64_t count = cache ? cache->backlog.dead_letters : 0; count > 0) {
    problems.push_back(fmt::format("SQL has refused {}. See `freshet dead-letters`.", counted(count, "write")));
  }
  if (database) problems.insert(problems.end(), database->unfollowed.begin(), database->unfollowed.end());
  std::erase(problems, "");
  return problems;
}

}  // namespace freshet::monitor
