#include "monitor/metrics/metrics.h"

#include <limits>

#include "journal/key_text.h"

#include "monitor/fallbacks.h"

namespace freshet::monitor {
namespace {

void write_process(const View& view, Exposition& out) {
  out.gauge("freshet_role", "1 for what this process's follower is now.");
  for (std::size_t role = 0; role < journal::kRoleNames.size(); ++role) {
    out.add(role == static_cast<std::size_t>(view.follower_state.role),
            {{"role", std::string(journal::kRoleNames[role])}});
  }
  out.gauge("freshet_server_up", "1 if the server has answered in the last 5 seconds.")
      .add(view.database.status.has_value(), {{"server", "database"}})
      .add(view.cache.status.has_value(), {{"server", "redis"}});
  out.gauge("freshet_problems", "How many problems the status page lists.").add(view.problems().size());
  out.gauge("freshet_config_current", "0 if the last reload was refused, or left settings for a restart.")
      .add(view.process.is_config_current);
  out.gauge("freshet_rule_degraded",
            "1 if the rule is not cached, or its SQL or its columns no longer fit the schema.");
  for (const rules::Rule& rule : view.subject.rules()) {
    const bool for_leader = view.cache.status && view.cache.status->degraded_rules.contains(rule.name);
    out.add(for_leader || view.process.broken_rules.contains(rule.name), {{"rule", rule.name}});
  }
}

void write_follower(const View& view, Exposition& out) {
  const rules::Rules& rules = view.subject.rules();
  out.histogram("freshet_commit_to_delete_seconds",
                "From a commit, by the database's clock, until Redis has deleted its exact keys, by this host's.",
                view.journal.commit_to_delete());
  out.counter("freshet_purges_total", "Times that all keys of one or more rules had to go.");
  for (std::size_t cause = 0; cause < journal::kCauseNames.size(); ++cause) {
    out.add(view.journal.purges().count(cause), {{"reason", std::string(journal::kCauseNames[cause])}});
  }
  std::map<std::string, journal::RuleDrops> drops;
  for (const rules::Rule& rule : rules) drops[rule.name] = view.journal.drops_of({&rule.name, 1});
  out.counter("freshet_dropped_keys_total", "Keys that changes invalidated by name, whether or not they were cached.");
  for (const auto& [rule, counts] : drops) out.add(counts.dropped, {{"rule", rule}});
  out.counter("freshet_sweeps_total", "Batches of changes that called for a sweep.");
  for (const auto& [rule, counts] : drops) out.add(counts.sweeps, {{"rule", rule}});
  out.counter("freshet_table_drops_total", "Keys and groups of keys that a table's changes dropped.");
  for (const auto& [rule, counts] : drops) {
    for (const journal::TableDrops& table : counts.tables)
      out.add(table.drops, {{"rule", rule}, {"table", table.table}});
  }
}

void write_loads(const Subject& subject, Exposition& out) {
  std::map<std::string, cache::LoadCounts> loads;
  for (const rules::Rule& rule : subject.rules()) {
    if (rule.load) loads[rule.name] = subject.loads->of(rule.name);
  }
  out.counter("freshet_loads_total", "Runs of `load`, each for one key or a batch.");
  for (const auto& [rule, counts] : loads) out.add(counts.loads, {{"rule", rule}});
  out.counter("freshet_load_seconds_total", "The time that those took.");
  for (const auto& [rule, counts] : loads) out.add(in_seconds(counts.time), {{"rule", rule}});
}

void write_functions(const memo::FunctionStats& stats, Exposition& out) {
  std::map<std::string, memo::FunctionCounts> functions;
  for (auto& [name, counts] : stats.counts()) functions[journal::printable(name)] = std::move(counts);
  out.counter("freshet_function_calls_total", "Calls of a cached function.");
  for (const auto& [name, counts] : functions) {
    out.add(counts.hits, {{"function", name}, {"result", "hit"}})
        .add(counts.misses, {{"function", name}, {"result", "miss"}});
  }
  out.counter("freshet_function_computations_total", "Misses that have ended.");
  for (const auto& [name, counts] : functions) {
    out.add(counts.stored, {{"function", name}, {"result", "stored"}})
        .add(counts.refused, {{"function", name}, {"result", "refused"}})
        .add(counts.abandoned, {{"function", name}, {"result", "abandoned"}});
  }
  out.counter("freshet_function_seconds_total", "The time that those took.");
  for (const auto& [name, counts] : functions) out.add(in_seconds(counts.computing), {{"function", name}});
}

void write_gateway(const View& view, Exposition& out) {
  const Subject& subject = view.subject;
  using Counters = reader::ReaderCounters;
  const auto write = [&](std::string_view name, std::string_view help, cache::RuleStats::Counter count) {
    out.counter(name, help);
    for (const rules::Rule& rule : subject.rules()) out.add(subject.stats->total(rule, count), {{"rule", rule.name}});
  };
  write("freshet_hits_total", "Keys that the gateway read from Redis.", &Counters::hits);
  write("freshet_misses_total", "Keys that were not in Redis.", &Counters::misses);
  write("freshet_bypasses_total", "Keys that were not fresh enough, or whose fill was not waited for.",
        &Counters::bypasses);
  write("freshet_refused_fills_total", "Loaded values that were not stored, since they might be stale.",
        &Counters::refused_fills);
  write("freshet_failed_loads_total", "Reads that got an error, since their load failed.", &Counters::errors);
  out.gauge("freshet_gateway_memory_bytes", "What requests, replies and loaded rows take of max_memory.")
      .add(view.process.gateway_bytes);
}

void write_memo(const memo::Counters& counters, Exposition& out) {
  out.counter("freshet_memo_calls_total", "Answers to FRESHET.MEMO.")
      .add(counters.hits.load(), {{"result", "hit"}})
      .add(counters.misses.load(), {{"result", "lease"}})
      .add(counters.waits.load(), {{"result", "wait"}});
  out.counter("freshet_memo_stores_total", "Values of cached functions whose queries were all tracked.")
      .add(counters.stores.load(), {{"result", "stored"}})
      .add(counters.refused_stores.load(), {{"result", "refused"}});
  out.counter("freshet_memo_untracked_total", "Queries that kept a cached function's value from being stored.");
  for (std::size_t cause = 0; cause < counters.untracked.size(); ++cause)
    out.add(counters.untracked[cause].load(), {{"reason", std::string(memo::Untracked::kCauseNames[cause])}});
}

void write_index(const model::IndexReport& index, Exposition& out) {
  out.gauge("freshet_index_keys", "Keys in the leader's index of keys.").add(index.keys);
  out.gauge("freshet_index_bytes", "The memory that those take.").add(index.bytes);
  out.gauge("freshet_index_fallback_rules", "Rules whose keys go later or more widely than the index would have them.");
  for (std::size_t number = 1; number <= kFallbackNames.size(); ++number) {
    const auto cause = static_cast<model::Fallback::Cause>(number);
    const auto found = index.fallbacks.find(cause);
    out.add(found == index.fallbacks.end() ? 0 : found->second.rules, {{"reason", std::string(name_of(cause))}});
  }
}

void write_redis(const RedisStatus& cache, Exposition& out) {
  out.gauge("freshet_watermark_age_seconds", "How stale a cached value can be. +Inf if the shard has no watermark.");
  for (const ShardStatus& shard : cache.shards) {
    out.add(shard.age ? in_seconds(*shard.age) : std::numeric_limits<double>::infinity(), {{"shard", shard.address}});
  }
  out.gauge("freshet_pending_sweeps", "Patterns that the watermark does not vouch for until they have been swept.");
  for (const ShardStatus& shard : cache.shards) out.add(shard.pending, {{"shard", shard.address}});
  out.gauge("freshet_swept_position", "The place in the log before which no commit waits for a sweep.");
  for (const ShardStatus& shard : cache.shards) out.add(shard.swept, {{"shard", shard.address}});
  out.gauge("freshet_uncached_rules", "Rules that are not cached, since their SQL cannot be followed.")
      .add(cache.uncached_rules);
  out.gauge("freshet_memo_shapes", "Shapes of cached functions' queries that the leader knows.")
      .add(cache.shapes.tracked, {{"state", "tracked"}})
      .add(cache.shapes.refused, {{"state", "refused"}});
  write_index(cache.mark ? cache.mark->index : model::IndexReport(), out);
  out.counter("freshet_redis_evicted_keys_total", "Keys that Redis has evicted for lack of memory.");
  for (const ShardStatus& shard : cache.shards) {
    if (shard.eviction) out.add(shard.eviction->evicted_keys, {{"shard", shard.address}});
  }
  out.gauge("freshet_redis_maxmemory_policy_info", "1, with the shard's maxmemory-policy.");
  for (const ShardStatus& shard : cache.shards) {
    if (shard.eviction) out.add(1, {{"shard", shard.address}, {"policy", journal::printable(shard.eviction->policy)}});
  }
  out.gauge("freshet_write_behind_backlog", "Writes that are yet to reach SQL.").add(cache.backlog.entries);
  out.gauge("freshet_write_behind_age_seconds", "How long the oldest of those has waited.")
      .add(in_seconds(cache.backlog_age().value_or(Millis(0))));
  out.gauge("freshet_write_behind_dead_letters", "Writes that SQL refused.").add(cache.backlog.dead_letters);
}

}  // namespace

void write_watch_metrics(const std::vector<audit::AgeTally>& stats, Exposition& out) {
  out.counter("freshet_watch_checks_total",
              "Sampled keys that were compared with the database, that long after their delete.");
  for (const audit::AgeTally& tally : stats) {
    const std::string age = fmt::format("{}s", in_seconds(tally.age));
    out.add(tally.absent, {{"age", age}, {"result", "absent"}})
        .add(tally.consistent - tally.absent, {{"age", age}, {"result", "fresh"}})
        .add(tally.inconsistent, {{"age", age}, {"result", "inconsistent"}})
        .add(tally.undecided, {{"age", age}, {"result", "undecided"}});
  }
}

void write_metrics(const View& view, Exposition& out) {
  write_process(view, out);
  write_follower(view, out);
  if (view.subject.stats != nullptr) write_gateway(view, out);
  if (view.subject.loads != nullptr) write_loads(view.subject, out);
  if (view.subject.memo != nullptr) {
    write_memo(view.subject.memo->counters(), out);
    write_functions(view.subject.memo->functions(), out);
  }
  out.gauge("freshet_purging_rules", "Rules that are losing all their keys, which can be stale until then.");
  if (view.cache.status) out.add(view.purging().value_or(model::PurgeProgress()).rules);
  if (view.cache.status) write_redis(*view.cache.status, out);
  if (view.subject.has_binlog()) return;
  out.gauge("freshet_retention_alarm_bytes", "The setting retention_alarm.").add(view.subject.config->retention_alarm);
  out.gauge("freshet_retained_log_bytes", "Log that PostgreSQL keeps for the slot.");
  if (view.database.status && view.database.status->log) out.add(view.database.status->log->retained);
}

}  // namespace freshet::monitor
