#include "explain/inquiry.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "config/one_rule.h"
#include "drivers/drivers.h"
#include "model/guard.h"
#include "redis/store/fill_store.h"

namespace freshet::explain {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFollowerPatience = 1s;

std::unique_ptr<model::FillStore> open_keys(const config::Config& config, redis::ValueType type) {
  redis::Endpoint endpoint = config.redis;
  endpoint.no_touch = true;
  return redis::open_fill_store(std::move(endpoint), config.name, 2s, type);
}

}  // namespace

Inquiry::Inquiry(const config::Config& config, const ExplainOptions& options)
    : config_(config),
      options_(options),
      own_keys_(open_keys(config, redis::ValueType::string)),
      any_keys_(open_keys(config, redis::ValueType::any)),
      watermarks_([this] { return read_manifest(); }),
      leader_(config.redis, config.name, options.journal) {
  try {
    if (const std::string text = read_manifest(); !text.empty()) manifest_ = model::Manifest::decode(text);
  } catch (const FormatError& error) {
    log::debug("going on without the leader's rules: {}", error.what());
  } catch (const Error& error) {
    redis_failure_ = error.what();
  }
}

std::string Inquiry::read_manifest() {
  // In a cluster each call asks another shard.
  constexpr int kShardsTried = 3;
  for (int tried = 1;; ++tried) {
    try {
      return own_keys_->read_manifest();
    } catch (const ConnectionError&) {
      if (!config_.redis.is_cluster() || tried == kShardsTried) throw;
    }
  }
}

std::shared_ptr<const db::Schema> Inquiry::read_schema(const rules::Rules& rules) {
  if (!database_failure_.empty()) return nullptr;
  const config::Config config = config::with_rules(config_, rules);
  std::shared_ptr<const db::Schema> schema;
  try {
    const auto source = drivers::open_source(config, {.stop = options_.stop, .deadline = now() + 8s});
    schema = source->schema();
    const std::optional<db::LogState> log = source->log_state(0);
    has_leader_ = log && log->leader;
    era_ = source->barrier().era;
  } catch (const Stopped&) {
    throw;
  } catch (const Error& error) {
    // An account that may only read the tables can still compare.
    log::debug("the database has not said all: {}", error.what());
    if (!schema) database_failure_ = error.what();
  }
  return schema;
}

std::vector<Sight> Inquiry::look(std::span<const std::string> keys) {
  const std::vector<std::string_view> names(keys.begin(), keys.end());
  model::Look found = (model::is_own_key(keys.front()) ? own_keys_ : any_keys_)->look(names, true);
  const std::vector<model::Evidence> evidences = watermarks_.weigh(found.reading, found.shards, keys.size());
  std::vector<Sight> sights;
  sights.reserve(keys.size());
  for (model::Seen& seen : found.keys) sights.push_back({std::move(seen), evidences[sights.size()]});
  return sights;
}

std::vector<Sight> Inquiry::look_after_follower(std::span<const std::string> keys) {
  asked_.clear();
  // A new manifest makes a watermark unreadable for a moment.
  const auto is_worth_waiting_for = [this](const Sight& sight) {
    const model::Evidence& evidence = sight.evidence;
    if (!evidence.parsed) return has_leader_.value_or(false);
    const model::Watermark& mark = evidence.parsed->mark;
    return mark.as_of < asked_.try_emplace(mark.node, evidence.time).first->second && has_leader_.value_or(true);
  };
  for (const Instant deadline = now() + kFollowerPatience;;) {
    std::vector<Sight> sights = look(keys);
    if (std::ranges::count_if(sights, is_worth_waiting_for) == 0 || now() >= deadline) return sights;
    if (!sleep_unless_stopped(20ms, options_.stop)) throw Stopped();
  }
}

std::string Inquiry::follower_problem(const Sight& sight) {
  const model::Evidence& evidence = sight.evidence;
  if (!has_leader_.value_or(true)) return leader_.why_no_leader();
  if (!evidence.parsed)
    return "Redis has no watermark for it, so no follower is known to keep it fresh. See `freshet status`.";
  const model::Watermark& mark = evidence.parsed->mark;
  if (!manifest_.split_brain.empty()) return manifest_.split_brain;
  if (!era_.empty() && mark.era != era_)
    return "the watermark is from before the database restarted or was replaced. See `freshet status`.";
  if (const auto asked = asked_.find(mark.node); asked != asked_.end() && mark.as_of >= asked->second) return {};
  if (mark.as_of == Micros(0)) return "the follower is starting, and has yet to catch up.";
  return fmt::format("the follower is {} behind. See `freshet status`, and its log.",
                     format_duration(evidence.time - mark.as_of));
}

void Inquiry::add_history(Explanation& explanation, const journal::Topic& topic, const std::string& gap) {
  if (!has_leader_.value_or(true)) {
    explanation.history_failure = "Only the leader remembers changes, and there is none.";
    return;
  }
  try {
    explanation.history = leader_.recall(topic);
    if (!gap.empty()) explanation.history_failure = "Changes may be missing here, since " + gap;
  } catch (const Error& error) {
    explanation.history_failure = error.what();
  }
}

void add_tables(std::vector<TableBehind>& tables, const rules::DependencyOutline& outline, bool with_keys) {
  for (const rules::EntryOutline& entry : outline.entries) {
    TableBehind table{entry.table, entry.columns, with_keys ? entry.keys : "", entry.why_wide};
    if (with_keys && !entry.via.empty()) table.drops += ", by a lookup";
    if (std::ranges::find(tables, table) == tables.end()) tables.push_back(std::move(table));
  }
}

}  // namespace freshet::explain
