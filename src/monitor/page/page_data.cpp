#include "monitor/page/page_data.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "journal/key_text.h"
#include "monitor/fallbacks.h"

namespace freshet::monitor {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMostRulesListed = 200;

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json millis_json(std::optional<Micros> time) {
  return time ? Json(std::chrono::round<Millis>(*time).count()) : Json();
}

Json text_json(const std::string& text) {
  return text.empty() ? Json() : Json(one_line(text));
}

/// Null if there is no such entry.
template <class Value>
const Value* find_in(const std::map<std::string, Value>& map, const std::string& name) {
  const auto found = map.find(name);
  return found == map.end() ? nullptr : &found->second;
}

Json tables_json(const std::vector<journal::TableDrops>* tables) {
  if (tables == nullptr) return {};
  Json list = Json::array();
  for (const auto& [table, drops, why_wide] : *tables)
    list.push_back({{"table", table}, {"drops", drops}, {"why_wide", text_json(why_wide)}});
  return list;
}

Json rules_json(const Subject& subject, const journal::Activity& activity) {
  using Counters = reader::ReaderCounters;
  std::vector<std::pair<std::uint64_t, Json>> rows;
  for (const rules::Rule& rule : subject.rules()) {
    const std::string name = journal::printable(rule.name);
    const journal::RuleDrops* drops = find_in(activity.rules, name);
    const auto total = [&](cache::RuleStats::Counter counter) {
      return subject.stats == nullptr ? 0 : subject.stats->total(rule, counter);
    };
    const std::uint64_t hits = total(&Counters::hits);
    const std::uint64_t misses = total(&Counters::misses);
    const std::uint64_t bypasses = total(&Counters::bypasses);
    const cache::LoadCounts loads = subject.loads_of(rule);
    rows.emplace_back(hits + misses + bypasses + (drops != nullptr ? drops->dropped + drops->sweeps : 0),
                      Json{{"name", name},
                           {"key", journal::printable(rule.key.text())},
                           {"hits", hits},
                           {"misses", misses},
                           {"bypasses", bypasses},
                           {"refused", total(&Counters::refused_fills)},
                           {"loads", loads.loads},
                           {"load_ms", 1000 * in_seconds(loads.time)},
                           {"errors", loads.failures},
                           {"last_error", text_json(loads.last_error)},
                           {"dropped", drops != nullptr ? Json(drops->dropped) : Json()},
                           {"sweeps", drops != nullptr ? Json(drops->sweeps) : Json()},
                           {"tables", tables_json(drops != nullptr ? &drops->tables : nullptr)}});
  }
  if (rows.size() > kMostRulesListed) {
    std::ranges::sort(rows, std::greater(), &decltype(rows)::value_type::first);
    rows.resize(kMostRulesListed);
  }
  Json list = Json::array();
  for (auto& [busyness, row] : rows) list.push_back(std::move(row));
  return list;
}

Json functions_json(const std::map<std::string, memo::FunctionCounts>& functions, const journal::Activity& activity) {
  Json list = Json::array();
  for (const auto& [function, counts] : functions) {
    const std::string name = journal::printable(function);
    list.push_back({{"name", name},
                    {"hits", counts.hits},
                    {"misses", counts.misses},
                    {"refused", counts.refused},
                    {"loads", counts.computations()},
                    {"load_ms", 1000 * in_seconds(counts.computing)},
                    {"errors", counts.abandoned},
                    {"last_error", text_json(counts.last_error)},
                    {"tables", tables_json(find_in(activity.functions, name))}});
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
                      {"age_ms", millis_json(shard.age)},
                      {"pending", shard.pending},
                      {"policy", shard.eviction ? Json(shard.eviction->policy) : Json()},
                      {"evicted", shard.eviction ? Json(shard.eviction->evicted_keys) : Json()}});
  }
  return {{"shards", shards}, {"backlog", cache.backlog.entries}, {"dead_letters", cache.backlog.dead_letters}};
}

Json history_json(const History& history) {
  Json list = Json::array();
  const std::vector<History::Pointer> moments = history.newest();
  for (std::size_t left = moments.size(); left > 0; --left) {
    const Moment& moment = *moments[left - 1];
    list.push_back({{"time_ms", journal::in_millis(moment.time)},
                    {"age_ms", millis_json(moment.watermark_age)},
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
  const bool retains = !subject.has_binlog() && database && database->log;
  const prometheus::ClientMetric::Histogram commits = view.journal.commit_to_delete();
  const std::optional<model::PurgeProgress> purging = view.purging();
  return dump({{"name", subject.config->name},
               {"role", journal::kRoleNames.at(static_cast<std::size_t>(view.follower_state.role))},
               {"gateway", subject.stats != nullptr},
               {"binlog", subject.has_binlog()},
               {"problems", view.problems()},
               {"age_ms", millis_json(view.watermark_age())},
               {"retained", retains ? Json(format_bytes(database->log->retained)) : Json()},
               {"commits",
                {{"count", commits.sample_count},
                 {"median_ms", bound_json(commits, 0.5)},
                 {"most_ms", bound_json(commits, 0.99)}}},
               {"redis", view.cache.status ? redis_json(*view.cache.status) : Json()},
               {"started_ms", journal::in_millis(view.journal.began())},
               {"purging", purging ? Json{{"rules", name_rules(purging->first, purging->rules)},
                                          {"progress", static_cast<double>(purging->percent) / 100}}
                                   : Json()},
               {"history", history_json(history)}});
}

std::string activity_json(const Subject& subject, journal::Asker& leader) {
  std::map<std::string, memo::FunctionCounts> functions;
  if (subject.memo != nullptr) functions = subject.memo->functions().counts();
  journal::FunctionShapes shapes;
  for (const auto& [name, counts] : functions)
    shapes[journal::printable(name)].assign(counts.shapes.begin(), counts.shapes.end());
  journal::Activity activity;
  std::string failure;
  try {
    activity = leader.summarize(shapes);
  } catch (const Error& error) {
    failure = error.what();
  }
  return dump({{"failure", text_json(failure)},
               {"leader", failure.empty() ? Json(activity.latest) : Json()},
               {"counted_since_ms", failure.empty() ? Json(activity.counted_since_ms) : Json()},
               {"rule_count", subject.rules().size()},
               {"rules", rules_json(subject, activity)},
               {"functions", subject.memo != nullptr ? functions_json(functions, activity) : Json()}});
}

}  // namespace freshet::monitor
