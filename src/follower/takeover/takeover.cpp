#include "follower/takeover/takeover.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "follower/barriers.h"
#include "rules/mapping/binding.h"

namespace freshet::follower {
namespace {

using model::Watermark;

/// Whether the log that ends at `end` goes on from the one that `stored` speaks of.
db::Continuity trace_from(const std::optional<Watermark>& stored, const model::Position& end, db::Database& database) {
  if (!stored || stored->applied > end.offset || !model::same_database(stored->era, end.era)) return {};
  if (stored->era == end.era) return {.unbroken = true};
  return database.trace({.era = end.era, .anchor = stored->anchor, .resume = stored->resume});
}

std::optional<Reason> why_unusable(const std::optional<Watermark>& stored, const db::Continuity& continuity) {
  if (!stored)
    return Reason{Cause::no_watermark, "Redis has no watermark: this is the first start, or Redis has lost its data"};
  if (continuity.unbroken) return std::nullopt;
  if (!continuity.doubt.empty())
    return Reason{Cause::new_era, "the database may have lost commits: " + continuity.doubt};
  return Reason{
      Cause::new_era,
      "the database has crashed, restarted, failed over, been replaced or had its log reset, and may have lost "
      "commits"};
}

void purge_volatile_tables(const rules::Rules& rules, db::Database& database, SchemaWatch& watch, Purges& purges) {
  const auto is_volatile = [&database](const auto& table) { return database.is_volatile(table.first); };
  if (std::ranges::any_of(watch.mapper().schema()->tables, is_volatile)) watch.renew_shapes();
  for (std::size_t rule = 0; rule < rules.size(); ++rule) {
    for (const db::Dependency& dependency : dependencies(rules, watch.mapper().schema()->derivations, rule)) {
      if (!database.is_volatile(dependency.table)) continue;
      const Reason reason{
          Cause::new_era,
          fmt::format("the engine of the table {} may not keep its rows through a restart", quoted(dependency.table))};
      purges[reason].insert({rules[rule].key.text(), watch.mapper().pattern(rule)});
    }
  }
}

/// Stores `mark`, which is of an era that the present one continues, as the present one's. Its offsets and `as_of` stay
/// true. But a writer cannot raise `begun` in a watermark of another era, so until a barrier has made up for that, it
/// speaks for no key, and no reader loads from a replica.
void claim_in_era(Watermark mark, const std::string& era, db::Database& database, const SchemaWatch& watch,
                  WatermarkWriter& watermark_writer) {
  mark.era = era;
  Watermark silent = mark;
  for (const auto& [definition, pattern] : watch.manifest().rules) silent.sweeping.insert(pattern);
  watermark_writer.claim(std::move(silent), watch.manifest());
  const model::Position end = database.barrier().position;
  if (end.era != era) throw EraChanged();
  mark.begun = end.offset;
  watermark_writer.move(std::move(mark), nullptr);
}

std::set<model::Purge> merge_purges(const Purges& purges) {
  std::set<model::Purge> merged;
  for (const auto& [reason, list] : purges) merged.insert(list.begin(), list.end());
  return merged;
}

std::string_view why_it_continues(const db::Continuity& continuity) {
  return continuity.restarted ? "the database has restarted cleanly" : "a RESET has left the database's log as it was";
}

}  // namespace

std::string name_clash(const Watermark& mark, const std::string& era, Micros store_time) {
  if (model::same_database(mark.era, era) || store_time - mark.as_of > std::chrono::seconds(10)) return {};
  return "the follower of another database keeps its watermark in this Redis under the same name. Give each database "
         "its own `name` under [source].";
}

Takeover take_over(const rules::Rules& rules, db::Database& database, model::Store& store,
                   WatermarkWriter& watermark_writer, SchemaWatch& watch, const TakeoverOptions& options) {
  std::optional<Watermark> stored = watermark_writer.watermark();
  const model::Position end = database.barrier().position;
  const auto is_stored = [&stored](const std::string& era) { return model::same_database(era, stored->era); };
  const bool is_foreign = stored && stored->era != end.era && std::ranges::none_of(options.own_eras, is_stored);
  if (const std::string clash = is_foreign ? name_clash(*stored, end.era, store.time()) : ""; !clash.empty())
    throw Error(clash);
  const db::Continuity continuity = trace_from(stored, end, database);
  std::optional<Reason> reason = why_unusable(stored, continuity);

  Takeover result;
  const model::Offset wanted = reason ? 0 : stored->resume;
  const bool same_era = stored && stored->era == end.era;
  result.log = database.follow(
      {.from = wanted, .skip_because = options.skip_because, .era = end.era, .anchor = same_era ? stored->anchor : ""});
  result.from = std::max(wanted, result.log->start());
  const bool falls_short = !reason && result.from > wanted;
  if (falls_short && store.strays() != nullptr && store.strays()->leave_behind(result.from)) {
    watermark_writer.read();
    stored = watermark_writer.watermark();
    if (!stored || stored->resume < result.from) throw WatermarkLost("the cluster changed while the follower started");
  } else if (falls_short) {
    const std::string gap = result.log->gap();
    reason = Reason{Cause::log_lost, gap.empty() ? "the log no longer reaches back to the watermark" : gap};
  }

  result.purges = watch.review();
  if (continuity.restarted) purge_volatile_tables(rules, database, watch, result.purges);
  if (reason) watch.renew_shapes();
  Removals removals = find_removals(watermark_writer.manifest(), stored ? stored->purging : std::set<model::Purge>(),
                                    watch.manifest(), options.may_delete);
  watch.remember(std::move(removals.remembered));
  if (!removals.resumed.empty())
    result.purges[{Cause::unfinished, "an earlier purge was cut short"}] = std::move(removals.resumed);

  // Unless there is a reason against it, all that the stored one says is still true of the rules that are not purged.
  Watermark mark = stored.value_or(Watermark());
  if (reason) {
    mark = {.era = end.era, .begun = database.barrier().position.offset, .applied = result.from, .resume = result.from};
    std::set<model::Purge> everything = merge_purges(std::exchange(result.purges, {}));
    for (std::size_t rule = 0; rule < rules.size(); ++rule)
      everything.insert({rules[rule].key.text(), watch.mapper().pattern(rule)});
    if (stored || !options.keep_existing) result.purges[*reason] = std::move(everything);
  }
  if (!removals.purges.empty()) {
    result.purges[{Cause::rule_removed, "a rule that had a `load` has been removed, or its key has changed"}] =
        std::move(removals.purges);
  }
  // The new manifest goes in before any purge begins. Until then a process that has the old rules stores their values,
  // and one could land behind the purge's cursor.
  mark.purging = merge_purges(result.purges);
  mark.sweeping.insert(watch.unwatched().begin(), watch.unwatched().end());
  mark.anchor = result.log->anchor();
  if (reason || same_era) {
    watermark_writer.claim(std::move(mark), watch.manifest());
  } else {
    claim_in_era(std::move(mark), end.era, database, watch, watermark_writer);
    log::info("keeping the cache: {}", why_it_continues(continuity));
  }
  for (const std::string& warning : removals.warnings) log::warning("{}", warning);
  return result;
}

}  // namespace freshet::follower
