#include "follower/applier.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "follower/index/report.h"

namespace freshet::follower {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLookupPatience = 2ms;
constexpr Duration kLongestOverlap = 100ms;
// Without announcements each advance reads the schema. This keeps that to a fifth of the time.
constexpr int kRestAfterReview = 4;
constexpr int kRestAfterRoutineReview = 50;
// The schema is read although the log announces its changes, in case some session has silenced that.
constexpr Duration kReviewEvery = std::chrono::seconds(1);

}  // namespace

Applier::Applier(const rules::Rules& rules, db::Database& database, model::Store& store, const Clock& clock,
                 const ApplierOptions& options)
    : rules_(rules),
      store_(store),
      clock_(clock),
      options_(options),
      watermark_writer_(store),
      earlier_(watermark_writer_.watermark()),
      watch_(rules, database, watermark_writer_.manifest(), options.split_brain, options.memo),
      takeover_(take_over(rules, database, store, watermark_writer_, watch_, options.takeover)),
      translator_(database, *takeover_.log, watch_, clock, *this,
                  {.from = takeover_.from, .traces = options.observer != nullptr, .by_ancestor = true}),
      shapes_(watch_, clock),
      deferred_(rules),
      index_(rules, store, clock, options.index_memory, options.sweep_rate),
      invalidator_(rules, store, index_, clock, options.sweep_rate, options.dropped, options.observer),
      asked_purges_(index_, invalidator_.sweeper(), clock),
      strays_(rules, options.memo != nullptr, store, clock, options.sweep_rate, options.observer),
      barriers_(database, store, clock, watermark().era),
      ancestors_(rules, index_, database, barriers_, clock),
      releaser_(*takeover_.log, clock, watermark().kept),
      swept_(watermark().swept),
      resume_(takeover_.from),
      reporter_(rules, watch_, clock, options.observer, watermark().applied),
      applied_(takeover_.from) {
  if (!takeover_.purges.empty()) raise_begun();
  invalidator_.begin(earlier_, takeover_.purges);
}

Instant Applier::due() const {
  return std::min({deferred_.due(), index_.due(), ancestors_.due(), invalidator_.due(), strays_.due(), barriers_.due(),
                   shapes_.due(), next_sample_, news_ ? next_advance_ : Instant::max()});
}

void Applier::step() {
  const model::Offset handled_before = translator_.handled();
  translator_.step(due(), !invalidator_.delayed_deletes().is_crowded());
  news_ = news_ || translator_.handled() != handled_before;

  keep_index();
  release();
  const Ticket swept_before = invalidator_.sweeper().finished();
  invalidator_.step();
  news_ = news_ || invalidator_.sweeper().finished() != swept_before;
  if (strays_.step(watch_.mapper())) news_ = true;

  barriers_.step(translator_.read());
  if (clock_.now() >= next_sample_) {
    barriers_.sample(options_.sample_every);
    next_sample_ = clock_.now() + options_.sample_every;
    news_ = true;
    releaser_.count();
    if (options_.memo || !deferred_.empty() || index_.ready_rules() > 0) serve_requests();
  }
  keep_shapes();
  if (news_ && clock_.now() >= next_advance_) advance();
}

void Applier::keep_shapes() {
  const auto state = [this] { return std::pair(watch_.revision(), shapes_.waiting()); };
  const auto before = state();
  purge(shapes_.step());
  news_ = news_ || state() != before;
}

void Applier::keep_index() {
  const std::uint64_t revision = index_.revision();
  index_.adopt(watch_.mapper());
  index_.step();
  ancestors_.step(*watch_.mapper().schema(), translator_.handled());
  news_ = news_ || index_.revision() != revision;
}

void Applier::mapped(std::span<const model::Entry> entries, rules::InvalidationBatch& invalidations) {
  for (const model::Entry& entry : entries) begun_ = std::max(begun_, entry.commit + 1);
  index_.adopt(watch_.mapper());
  reporter_.tell_what_is_followed();
  invalidator_.trace_cascades(invalidations, watch_.mapper(), {watermark().era, begun_});
  if (drop(invalidations.drops, !invalidations.lookups.empty())) {
    // An advance would wait for Redis. If more of the log is there, that is better read first.
    next_advance_ =
        std::max(next_advance_, std::min(clock_.now() + options_.advance_every, advanced_ + kLongestOverlap));
  }
  news_ = true;
}

void Applier::completed(std::span<const model::Entry> entries, rules::InvalidationBatch& invalidations,
                        bool looked_up) {
  if (looked_up) drop(invalidations.drops, true);
  reporter_.applied(entries, invalidations);
  if (!looked_up) return;
  holds_.deepen(watch_.mapper().most_lookups());
  holds_.add(translator_.handled(), barriers_.take(kLookupPatience));
}

bool Applier::drop(DeferredDrops::Drops& drops, bool wait) {
  std::vector<std::string> stamps;
  for (auto shape = drops.lower_bound(rules_.size()); shape != drops.end(); shape = drops.erase(shape))
    std::ranges::move(shape->second.keys, std::back_inserter(stamps));
  // There is no such time until a replay is over, and nobody knows how long its changes have waited already.
  if (const std::optional<SampleTime>& as_of = barriers_.last_as_of()) deferred_.hold(drops, {*as_of, applied_});
  const bool takes_long = invalidator_.drop(drops, watch_.mapper(), {watermark().era, begun_}, wait);
  if (stamps.empty()) return takes_long;
  std::ranges::sort(stamps);
  stamps.erase(std::ranges::unique(stamps).begin(), stamps.end());
  store_.invalidate(stamps, std::nullopt);
  return false;
}

void Applier::release(model::Offset hurried) {
  if (deferred_.empty()) return;
  DeferredDrops::Drops drops = deferred_.release(clock_.now(), hurried);
  if (drops.empty()) return;
  invalidator_.drop(drops, watch_.mapper(), {watermark().era, begun_}, true);
  news_ = true;
}

void Applier::serve_requests() {
  // They may be on the shard that is down, and those who send them need every shard.
  if (options_.requests == nullptr || strays_.lacks_shards()) return;
  std::vector<model::Request> requests;
  try {
    requests = options_.requests->take();
  } catch (const Error& error) {
    // No guarantee rests on a request, and its sender repeats it.
    log::debug("cannot take requests: {}", error.what());
  }
  for (const model::Request& request : requests) {
    const auto& [kind, argument] = request;
    if (options_.memo) shapes_.take(request);
    if (kind == model::Request::kHurry) release(parse_integer<model::Offset>(argument, 16).value_or(0));
    if (kind == model::Request::kPurge) asked_purges_.take(argument, rules_, watch_.mapper());
  }
}

void Applier::purge(const Purges& purges) {
  if (purges.empty()) return;
  raise_begun();
  invalidator_.purge(purges);
  if (watch_.revision() == stored_revision_) return;
  // As at a takeover, the manifest goes in first, so that no fill by an old meaning lands behind the purge's cursor.
  model::Watermark mark = watermark();
  mark.begun = begun_;
  for (const auto& [reason, list] : purges) mark.purging.insert(list.begin(), list.end());
  mark.sweeping.insert(watch_.unwatched().begin(), watch_.unwatched().end());
  watermark_writer_.move(std::move(mark), &watch_.manifest());
  stored_revision_ = watch_.revision();
}

// The cause of a purge may be a commit that the log has yet to bring, or never will.
void Applier::raise_begun() {
  begun_ = std::max(begun_, barriers_.take(options_.sample_every));
  store_.invalidate({}, model::Position{watermark().era, begun_});
}

void Applier::review() {
  const Instant began = clock_.now();
  const bool routine = began >= next_review_;
  purge(watch_.review(routine ? db::Depth::routine : db::Depth::quick));
  const Instant ended = clock_.now();
  if (routine && !watch_.unfinished())
    next_review_ = ended + std::max(kReviewEvery, kRestAfterRoutineReview * (ended - began));
  if (!watch_.announced()) next_advance_ = std::max(next_advance_, ended + kRestAfterReview * (ended - began));
}

void Applier::advance() {
  news_ = false;
  advanced_ = clock_.now();
  next_advance_ = advanced_ + options_.advance_every;
  const model::Offset settled = holds_.limit(translator_.handled());
  if (settled > applied_ || clock_.now() >= next_review_ || watch_.has_news_of_hosts()) review();
  // Until a replay has got this far, the sweeps that the stored watermark lists have not all been found again.
  if (settled < watermark().applied) return;
  // Unannounced DDL may be logged before `settled` and still have been invisible to the review. A barrier taken once
  // it is visible cannot be below `settled`, so stopping one byte short vouches for none of them.
  const model::Offset applied = std::max(applied_, watch_.announced() || watch_.quiet() ? settled : settled - 1);
  Sweeper& sweeper = invalidator_.sweeper();
  if (applied > applied_ && !watch_.blind().empty()) {
    begun_ = std::max(begun_, applied);
    store_.invalidate({}, model::Position{watermark().era, begun_});
    invalidator_.sweep(watch_.blind());
  }
  applied_ = applied;

  model::Watermark mark{
      .begun = begun_, .applied = applied_, .as_of = barriers_.as_of(settled), .recorded = invalidator_.recorded()};
  mark.swept = swept_.follow(deferred_.floor(applied_), sweeper.promised(), sweeper.finished());
  mark.resume = resume_.follow(std::clamp(mark.swept, takeover_.from, applied_),
                               invalidator_.delayed_deletes().queued(), invalidator_.delayed_deletes().finished());
  mark.sweeping = watch_.unwatched();
  mark.anchor = takeover_.log->anchor();
  mark.kept = releaser_.kept();
  mark.new_shapes = shapes_.waiting();
  sweeper.list_pending(mark);
  if (const std::optional<SampleTime>& as_of = barriers_.last_as_of())
    mark.deferred = deferred_.list(*as_of, [this](std::size_t rule) { return watch_.mapper().pattern(rule); });
  mark.index = report_index(index_, sweeper.merged(), ancestors_.failing(), rules_, watch_.mapper());
  mark.index.purges = asked_purges_.report();
  WholeSweeps whole;
  sweeper.list_whole(whole);
  strays_.sweeper().list_whole(whole);
  const bool lacks_shards = strays_.lacks_shards();
  mark.report = reporter_.report(whole, lacks_shards);
  watermark_writer_.move(std::move(mark), watch_.revision() == stored_revision_ ? nullptr : &watch_.manifest());
  stored_revision_ = watch_.revision();
  releaser_.stored(watermark().resume, lacks_shards ? model::kLongestReplay / 2 : options_.confirm_after);
}

}  // namespace freshet::follower
