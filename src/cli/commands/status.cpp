#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/output.h"
#include "cli/commands.h"
#include "config/one_rule.h"
#include "daemon/diagnosis.h"
#include "drivers/drivers.h"
#include "journal/questions.h"
#include "monitor/fallbacks.h"
#include "monitor/status.h"
#include "write_behind/setup.h"

namespace freshet::cli {
namespace {

struct Status {
  monitor::DatabaseStatus database;
  monitor::RedisStatus cache;
  std::optional<std::uint64_t> lag;
  std::vector<std::string> problems;

  /// Of the leader; empty if there is none.
  model::IndexReport index() const { return database.led() && cache.mark ? cache.mark->index : model::IndexReport(); }

  std::optional<model::PurgeProgress> purging() const {
    return database.led() && cache.mark ? cache.mark->report.purging : std::nullopt;
  }
};

Status read_status(const config::Config& config) {
  const config::Config plain = config::without_queries(config);
  monitor::DatabaseProbe probe(drivers::open_source(plain), config.retention_alarm);
  Status status{.database = probe.read(), .cache = monitor::RedisProbe(config.redis, config.name, config.rules).read()};
  const model::Position& end = status.database.end;
  status.cache.hold_to(end.era);
  if (const auto& mark = status.cache.mark; mark && mark->era == end.era) {
    status.lag = probe.source().log_between(std::min(end.offset, mark->applied), end.offset);
  }
  const std::string no_leader = status.database.led() ? "" : journal::Asker(config.redis, config.name).why_no_leader();
  status.problems = monitor::problems_of(status.database, status.cache, no_leader);
  const std::string split_brain = drivers::survey_hosts(config.source_url).split_brain();
  if (!split_brain.empty() && std::ranges::count(status.problems, split_brain) == 0)
    status.problems.insert(status.problems.begin(), split_brain);
  for (daemon::BrokenStatement& statement : daemon::broken_statements(config, daemon::Statements::writes))
    status.problems.push_back(std::move(statement.message));
  return status;
}

void print_json(const Status& status, const config::Config& config) {
  using Json = nlohmann::ordered_json;
  const Json leader = !status.database.led()
                          ? Json()
                          : Json{{"term", status.cache.mark ? Json(status.cache.mark->term) : Json()},
                                 {"address", *status.database.log->leader}};
  Json shards = Json::array();
  for (const monitor::ShardStatus& shard : status.cache.shards) {
    shards.push_back({{"address", shard.address},
                      {"watermark_age_ms", shard.age ? Json(std::chrono::round<Millis>(*shard.age).count()) : Json()},
                      {"pending_sweeps", shard.pending}});
    if (config.redis.is_cluster()) shards.back()["stray_slots"] = shard.stray_slots;
  }
  const Json backlog{{"backlog", status.cache.backlog.entries},
                     {"oldest_age_ms", status.cache.backlog_age() ? Json(status.cache.backlog_age()->count()) : Json()},
                     {"dead_letters", status.cache.backlog.dead_letters},
                     {"bytes", status.cache.backlog.bytes}};
  const model::IndexReport index = status.index();
  Json fallbacks = Json::object();
  for (const auto& [cause, fallback] : index.fallbacks)
    fallbacks[std::string(monitor::name_of(cause))] = fallback.rules;
  const std::optional<model::PurgeProgress> purging = status.purging();
  const Json all{{"leader", leader},
                 {"lag_bytes", status.lag ? Json(*status.lag) : Json()},
                 {"retained_log_bytes", status.database.log ? Json(status.database.log->retained) : Json()},
                 {"shards", shards},
                 {"purging", purging ? Json{{"rules", purging->rules}, {"percent", purging->percent}} : Json()},
                 {"index",
                  {{"rules", index.rules},
                   {"keys", index.keys},
                   {"bytes", index.bytes},
                   {"unresolved_keys", index.unresolved},
                   {"fallbacks", fallbacks}}},
                 {"shapes", {{"tracked", status.cache.shapes.tracked}, {"refused", status.cache.shapes.refused}}},
                 {"write_behind", backlog},
                 {"problems", status.problems}};
  print_text(all.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
}

void print_for_people(const Status& status, const config::Config& config) {
  std::string leader = status.database.led() ? "running" : "none";
  if (status.database.led() && !status.database.log->leader->empty()) leader += " at " + *status.database.log->leader;
  if (status.database.led() && status.cache.mark) leader += fmt::format(", term {}", status.cache.mark->term);
  print_line("leader        {}", leader);
  print_line("lag           {}", status.lag ? format_bytes(*status.lag) + " of log" : "unknown");
  print_line("retained log  {}", status.database.log ? format_bytes(status.database.log->retained) : "none");
  for (const monitor::ShardStatus& shard : status.cache.shards) {
    print_line("watermark     {} on {}, {} to sweep{}", shard.age ? format_duration(*shard.age) + " old" : "none yet",
               shard.address, counted(shard.pending, "pattern"),
               shard.stray_slots == 0 ? "" : ", " + counted(shard.stray_slots, "slot") + " moving or to purge");
  }
  if (const std::optional<model::PurgeProgress> purging = status.purging()) {
    print_line("purging       {}, at {}%; until then, their keys can be stale",
               monitor::name_rules(purging->first, purging->rules), purging->percent);
  }
  if (const std::string index = monitor::describe_index(status.index()); !index.empty())
    print_line("key index     {}", index);
  if (const follower::ShapeCounts& shapes = status.cache.shapes; shapes.is_on)
    print_line("functions     {} of queries tracked, {} refused", counted(shapes.tracked, "shape"), shapes.refused);
  if (write_behind::writes_behind(config) || status.cache.backlog.bytes > 0) {
    print_line("write-behind  {} waiting{}, {}, {} in all", counted(status.cache.backlog.entries, "write"),
               status.cache.backlog_age() ? " for up to " + format_duration(*status.cache.backlog_age()) : "",
               counted(status.cache.backlog.dead_letters, "dead letter"), format_bytes(status.cache.backlog.bytes));
  }
  for (const std::string& problem : status.problems) print_line("problem: {}", problem);
}

}  // namespace

ExitStatus status_command(const config::Config& config, bool json) {
  const Status status = read_status(config);
  (json ? print_json : print_for_people)(status, config);
  return status.problems.empty() ? ExitStatus::fine : ExitStatus::finding;
}

}  // namespace freshet::cli
