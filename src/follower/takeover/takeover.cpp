#include "follower/takeover/takeover.h"

#include <algorithm>
#include <utility>

#include "base/log.h"

namespace freshet::follower {
namespace {

using model::Watermark;

std::optional<Reason> why_unusable(const std::optional<Watermark>& stored, const model::Position& end) {
  if (!stored)
    return Reason{Cause::no_watermark, "Redis has no watermark: this is the first start, or Redis has lost its data"};
  if (stored->era != end.era || stored->applied > end.offset) {
    return Reason{
        Cause::new_era,
        "the database has crashed, restarted, failed over, been replaced or had its log reset, and may have lost "
        "commits"};
  }
  return std::nullopt;
}

std::set<model::Purge> merge_purges(const Purges& purges) {
  std::set<model::Purge> merged;
  for (const auto& [reason, list] : purges) merged.insert(list.begin(), list.end());
  return merged;
}

}  // namespace

std::string name_clash(const Watermark& mark, const std::string& era, Micros store_time) {
  if (model::same_database(mark.era, era) || store_time - mark.as_of > std::chrono::seconds(10)) return {};
  return "the follower of another database keeps its watermark in this Redis under the same name. Give each database "
         "its own `name` under [source].";
}

Takeover take_over(const rules::Rules& rules, db::Database& database, model::Store& store,
                   WatermarkWriter& watermark_writer, SchemaWatch& watch, const TakeoverOptions& options) {
  const std::optional<Watermark> stored = watermark_writer.watermark();
  const model::Position end = database.barrier().position;
  const auto is_stored = [&stored](const std::string& era) { return model::same_database(era, stored->era); };
  if (stored && stored->era != end.era && std::ranges::none_of(options.own_eras, is_stored)) {
    if (const std::string clash = name_clash(*stored, end.era, store.time()); !clash.empty()) throw Error(clash);
  }
  std::optional<Reason> reason = why_unusable(stored, end);

  Takeover result;
  const model::Offset wanted = reason ? 0 : stored->resume;
  result.log = database.follow({.from = wanted, .skip_because = options.skip_because});
  result.from = std::max(wanted, result.log->start());
  if (!reason && result.from > wanted) {
    const std::string gap = result.log->gap();
    reason = Reason{Cause::log_lost, gap.empty() ? "the log no longer reaches back to the watermark" : gap};
  }

  result.purges = watch.review();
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
  watermark_writer.claim(std::move(mark), watch.manifest());
  for (const std::string& warning : removals.warnings) log::warning("{}", warning);
  return result;
}

}  // namespace freshet::follower
