#include "follower/applier.h"

#include <algorithm>

#include "follower/lookups.h"

namespace freshet::follower {
namespace {

using namespace std::chrono_literals;

// Most commits are visible within microseconds; one that waits for a synchronous standby can take any time.
constexpr Duration kFirstGatePause = 100us;
constexpr Duration kLongestGatePause = 20ms;
constexpr Duration kLookupPatience = 2ms;
constexpr Duration kLongestOverlap = 100ms;
// Without announcements each advance reads the schema. This keeps that to a fifth of the time.
constexpr int kRestAfterReview = 4;
constexpr int kRestAfterRoutineReview = 50;
// The schema is read although the log announces its changes, in case some session has silenced that.
constexpr Duration kReviewEvery = std::chrono::seconds(1);

std::size_t most_lookups_in_a_rule(const rules::Rules& rules) {
  std::ptrdiff_t most = 0;
  for (const rules::Rule& rule : rules) {
    most = std::max(most, std::ranges::count_if(rule.on, [](const auto& entry) { return entry.via.has_value(); }));
  }
  return static_cast<std::size_t>(most);
}

Cause cause_of(protocol::Change::Kind kind) {
  if (kind == protocol::Change::Kind::truncate) return Cause::truncate;
  return kind == protocol::Change::Kind::overflow ? Cause::overflow : Cause::unlogged;
}

}  // namespace

Applier::Applier(const rules::Rules& rules, protocol::Database& database, protocol::Store& store,
                 const protocol::Clock& clock, const ApplierOptions& options)
    : rules_(rules),
      database_(database),
      store_(store),
      clock_(clock),
      options_(options),
      keeper_(store),
      earlier_(keeper_.watermark()),
      watch_(rules, database, keeper_.manifest()),
      takeover_(take_over(rules, database, store, keeper_, watch_, options.takeover)),
      gate_(database),
      holds_(most_lookups_in_a_rule(rules)),
      invalidator_(rules, store, clock, options.sweep_rate, options.dropped, options.observer),
      strays_(rules, store, clock, options.sweep_rate, options.observer),
      barriers_(database, store, clock, watermark().era),
      swept_(watermark().swept),
      resume_(takeover_.from),
      applied_before_(watermark().applied),
      read_(takeover_.from),
      handled_(takeover_.from),
      applied_(takeover_.from) {
  if (!takeover_.purges.empty()) raise_begun();
  invalidator_.begin(earlier_, takeover_.purges);
}

Instant Applier::due() const {
  return std::min({invalidator_.due(), strays_.due(), barriers_.due(), next_gate_, next_sample_,
                   news_ ? next_advance_ : Instant::max()});
}

void Applier::step() {
  protocol::Batch batch = takeover_.log->take(due());
  if (!batch.entries.empty() || clock_.now() >= next_gate_) pass_gate(std::move(batch.entries));
  read_ = std::max(read_, batch.through);
  const protocol::Offset handled = std::min(read_, gate_.floor().value_or(read_));
  news_ = news_ || handled != handled_;
  handled_ = handled;

  const protocol::Ticket swept_before = invalidator_.sweeper().finished();
  invalidator_.step();
  news_ = news_ || invalidator_.sweeper().finished() != swept_before;
  if (strays_.step(watch_.mapper())) news_ = true;

  barriers_.step(read_);
  if (clock_.now() >= next_sample_) {
    barriers_.sample(options_.sample_every);
    next_sample_ = clock_.now() + options_.sample_every;
    news_ = true;
  }
  if (news_ && clock_.now() >= next_advance_) advance();
}

void Applier::pass_gate(std::vector<protocol::Entry> entries) {
  const std::optional<protocol::Offset> held_before = gate_.floor();
  const std::vector<protocol::Entry> visible = gate_.pass(std::move(entries));
  if (!visible.empty()) apply(visible);
  gate_pause_ = gate_.floor() == held_before ? std::min(2 * gate_pause_, kLongestGatePause) : kFirstGatePause;
  next_gate_ = gate_.floor() ? clock_.now() + gate_pause_ : Instant::max();
}

void Applier::apply(const std::vector<protocol::Entry>& entries) {
  purge(watch_.review_for(entries));
  rules::Trail trail;
  rules::Harvest harvest{.trail = options_.observer == nullptr ? nullptr : &trail};
  for (const protocol::Entry& entry : entries) {
    begun_ = std::max(begun_, entry.commit + 1);
    for (const protocol::Change& change : entry.changes) {
      if (harvest.trail != nullptr) trail.begin(change, entry.commit);
      watch_.mapper().map(change, harvest);
    }
  }
  // What is known goes first, so that a slow `via` query does not delay it.
  const protocol::Position begun{watermark().era, begun_};
  const bool looks_up = !harvest.questions.empty();
  if (invalidator_.drop(harvest.drops, watch_.mapper(), begun, looks_up)) {
    // An advance would wait for Redis. If more of the log is there, that is better read first.
    next_advance_ =
        std::max(next_advance_, std::min(clock_.now() + options_.advance_every, advanced_ + kLongestOverlap));
  }
  news_ = true;
  if (looks_up) {
    answer_questions(database_, watch_.mapper(), harvest);
    invalidator_.drop(harvest.drops, watch_.mapper(), begun, looks_up);
  }
  if (options_.observer != nullptr) report(entries, std::move(trail));
  if (looks_up) holds_.add(handled_, barriers_.take(kLookupPatience));
}

void Applier::report(const std::vector<protocol::Entry>& entries, rules::Trail trail) {
  for (const auto& [change, swept] : trail.wholesale()) {
    std::set<protocol::Purge> purges;
    for (const std::size_t rule : swept) purges.insert({rules_[rule].key.text(), watch_.mapper().pattern(rule)});
    options_.observer->purging({cause_of(change.first), change.second}, purges);
  }
  options_.observer->applied(entries, applied_before_, std::move(trail));
}

void Applier::purge(const Purges& purges) {
  if (purges.empty()) return;
  raise_begun();
  invalidator_.purge(purges);
}

// The cause of a purge may be a commit that the log has yet to bring, or never will.
void Applier::raise_begun() {
  begun_ = std::max(begun_, barriers_.take(options_.sample_every));
  store_.invalidate({}, protocol::Position{watermark().era, begun_});
}

void Applier::review() {
  const Instant began = clock_.now();
  const bool routine = began >= next_review_;
  purge(watch_.review(routine ? protocol::Depth::routine : protocol::Depth::quick));
  const Instant ended = clock_.now();
  if (routine && !watch_.unfinished())
    next_review_ = ended + std::max(kReviewEvery, kRestAfterRoutineReview * (ended - began));
  if (!watch_.announced()) next_advance_ = std::max(next_advance_, ended + kRestAfterReview * (ended - began));
}

void Applier::advance() {
  news_ = false;
  advanced_ = clock_.now();
  next_advance_ = advanced_ + options_.advance_every;
  const protocol::Offset settled = holds_.limit(handled_);
  if (settled > applied_ || clock_.now() >= next_review_) review();
  // Until a replay has got this far, the sweeps that the stored watermark lists have not all been found again.
  if (settled < watermark().applied) return;
  // Unannounced DDL may be logged before `settled` and still have been invisible to the review. A barrier taken once
  // it is visible cannot be below `settled`, so stopping one byte short vouches for none of them.
  const protocol::Offset applied = std::max(applied_, watch_.announced() || watch_.quiet() ? settled : settled - 1);
  protocol::Sweeper& sweeper = invalidator_.sweeper();
  if (applied > applied_ && !watch_.blind().empty()) {
    begun_ = std::max(begun_, applied);
    store_.invalidate({}, protocol::Position{watermark().era, begun_});
    invalidator_.sweep(watch_.blind());
  }
  applied_ = applied;

  protocol::Watermark mark{
      .begun = begun_, .applied = applied_, .as_of = barriers_.as_of(settled), .recorded = invalidator_.recorded()};
  mark.swept = swept_.follow(applied_, sweeper.promised(), sweeper.finished());
  mark.resume = resume_.follow(std::clamp(mark.swept, takeover_.from, applied_), invalidator_.repeats().queued(),
                               invalidator_.repeats().finished());
  mark.sweeping = watch_.unwatched();
  sweeper.list_pending(mark);
  keeper_.move(std::move(mark), watch_.revision() == stored_revision_ ? nullptr : &watch_.manifest());
  stored_revision_ = watch_.revision();
  confirm();
}

void Applier::confirm() {
  const Instant time = clock_.now();
  if (to_confirm_.empty() || to_confirm_.back().second != watermark().resume) {
    to_confirm_.emplace_back(time + options_.confirm_after, watermark().resume);
  }
  for (; !to_confirm_.empty() && to_confirm_.front().first <= time; to_confirm_.pop_front()) {
    takeover_.log->confirm(to_confirm_.front().second);
  }
}

}  // namespace freshet::follower
