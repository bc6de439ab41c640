#include "monitor/page/page_data.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "monitor/page/explanation.h"
#include "monitor/page/key_text.h"
#include "mysql/replication/binlog/place.h"
#include "postgres/client/syntax.h"

namespace freshet::monitor {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMostListed = 10;
constexpr std::size_t kMostRulesListed = 200;

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json millis_json(WallTime time) {
  return std::chrono::floor<Millis>(time.time_since_epoch()).count();
}

Json millis_json(std::optional<Micros> time) {
  return time ? Json(std::chrono::round<Millis>(*time).count()) : Json();
}

/// As the database's own tools write it.
std::string position_text(db::Dialect dialect, model::Offset offset) {
  if (dialect != db::Dialect::mysql) return postgres::format_lsn(offset);
  return fmt::format("{:06}:{}", offset >> mysql::binlog::kPositionBits, mysql::binlog::position_in_file(offset));
}

std::string_view kind_text(model::Change::Kind kind) {
  if (kind == model::Change::Kind::insert) return "insert";
  return kind == model::Change::Kind::remove ? "delete" : "update";
}

Json changes_json(const Subject& subject, const std::vector<Clue>& clues) {
  Json list = Json::array();
  for (const auto& [batch, step] : clues) {
    const rules::InvalidationTrace& trace = batch->trace;
    std::vector<std::string> pieces(step.pieces);
    for (std::size_t index = 0; index < pieces.size(); ++index) pieces[index] = printable(trace.piece(step, index));
    list.push_back({{"time", millis_json(batch->time)},
                    {"key", join(pieces, "*")},
                    {"swept", step.is_pattern()},
                    {"via", step.via},
                    {"rule", printable(subject.rules[step.rule].name)},
                    {"table", printable(trace.table(step))},
                    {"kind", kind_text(trace.source(step).kind)},
                    {"position", position_text(subject.dialect, trace.source(step).commit)}});
  }
  return list;
}

Json purges_json(const std::vector<std::shared_ptr<const PurgeRecord>>& records) {
  constexpr std::size_t kMostNamed = 4;
  Json list = Json::array();
  for (const std::shared_ptr<const PurgeRecord>& record : records) {
    std::set<std::string> keys;
    for (const model::Purge& purge : record->purges) keys.insert(printable(purge.key_template));
    list.push_back(
        {{"time", millis_json(record->time)},
         {"cause", kCauseNames.at(static_cast<std::size_t>(record->reason.cause))},
         {"reason", one_line(record->reason.text)},
         {"keys", keys.size() > kMostNamed ? counted(keys.size(), "rule") : join({keys.begin(), keys.end()}, ", ")},
         {"times", record->times}});
  }
  return list;
}

struct RuleRow {
  const rules::Rule* rule = nullptr;
  std::uint64_t dropped = 0;
  std::uint64_t sweeps = 0;
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t bypasses = 0;
  std::uint64_t refused = 0;

  std::uint64_t activity() const { return dropped + sweeps + hits + misses + bypasses; }
};

Json rules_json(const View& view) {
  const rules::Rules& rules = view.subject.rules;
  const reader::ReaderCounters none{};
  std::vector<RuleRow> rows(rules.size());
  for (std::size_t index = 0; index < rules.size(); ++index) {
    const Journal::RuleCounts& followed = view.journal.of_rule(index);
    const reader::ReaderCounters& read = view.subject.stats == nullptr ? none : view.subject.stats->of(rules[index]);
    rows[index] = {&rules[index], followed.dropped_keys, followed.sweeps,   read.hits,
                   read.misses,   read.bypasses,         read.refused_fills};
  }
  if (rows.size() > kMostRulesListed) {
    std::ranges::sort(rows, std::greater(), &RuleRow::activity);
    rows.resize(kMostRulesListed);
  }
  Json list = Json::array();
  for (const RuleRow& row : rows) {
    list.push_back({{"name", printable(row.rule->name)},
                    {"key", printable(row.rule->key.text())},
                    {"dropped", row.dropped},
                    {"sweeps", row.sweeps},
                    {"hits", row.hits},
                    {"misses", row.misses},
                    {"bypasses", row.bypasses},
                    {"refused", row.refused}});
  }
  return list;
}

/// The least bound, in milliseconds, that `share` of the commits kept to. Null if there is none.
Json bound_json(const prometheus::ClientMetric::Histogram& commits, double share) {
  using Bucket = prometheus::ClientMetric::Bucket;
  const auto wanted = static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(commits.sample_count)));
  const double bound = std::ranges::lower_bound(commits.bucket, wanted, {}, &Bucket::cumulative_count)->upper_bound;
  return wanted == 0 || std::isinf(bound) ? Json() : Json(1000 * bound);
}

Json redis_json(const RedisStatus& cache) {
  Json shards = Json::array();
  for (const ShardStatus& shard : cache.shards) {
    shards.push_back({{"address", shard.address},
                      {"age", millis_json(shard.age)},
                      {"pending", shard.pending},
                      {"policy", shard.eviction ? Json(shard.eviction->policy) : Json()},
                      {"evicted", shard.eviction ? Json(shard.eviction->evicted_keys) : Json()}});
  }
  return {{"shards", shards}, {"backlog", cache.backlog.entries}, {"deadLetters", cache.backlog.dead_letters}};
}

Json history_json(const History& history) {
  Json list = Json::array();
  const std::vector<History::Pointer> moments = history.newest();
  for (std::size_t left = moments.size(); left > 0; --left) {
    const Moment& moment = *moments[left - 1];
    list.push_back({{"time", millis_json(moment.time)},
                    {"age", millis_json(moment.watermark_age)},
                    {"hits", moment.hits},
                    {"reads", moment.reads},
                    {"dropped", moment.dropped_keys}});
  }
  return list;
}

}  // namespace

std::string overview_json(const View& view, const History& history) {
  const Subject& subject = view.subject;
  const std::optional<DatabaseStatus>& database = view.database.status;
  const bool retains = subject.dialect != db::Dialect::mysql && database && database->log;
  const prometheus::ClientMetric::Histogram commits = view.journal.commit_to_delete();
  return dump(
      {{"name", subject.name},
       {"role", kRoleNames.at(static_cast<std::size_t>(view.follower_state.role))},
       {"gateway", subject.stats != nullptr},
       {"binlog", subject.dialect == db::Dialect::mysql},
       {"problems", view.problems()},
       {"age", millis_json(view.watermark_age())},
       {"retained", retains ? Json(format_bytes(database->log->retained)) : Json()},
       {"commits",
        {{"count", commits.sample_count}, {"median", bound_json(commits, 0.5)}, {"most", bound_json(commits, 0.99)}}},
       {"redis", view.cache.status ? redis_json(*view.cache.status) : Json()},
       {"history", history_json(history)},
       {"ruleCount", subject.rules.size()},
       {"rules", rules_json(view)},
       {"changes", changes_json(subject, latest_changes(view.journal, kMostListed))},
       {"purges", purges_json(view.journal.purges().newest(kMostListed))}});
}

std::string explanation_json(const Subject& subject, const Journal& journal, const std::string& typed) {
  const Explanation found = explain(journal, std::array{typed, unescaped(typed)}, kMostListed);
  return dump({{"changes", changes_json(subject, found.changes)},
               {"purges", purges_json(found.purges)},
               {"since", found.since ? millis_json(*found.since) : Json()},
               {"gaps", found.has_gaps}});
}

}  // namespace freshet::monitor
