#include "follower/deletes/sweeper.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/text.h"

namespace freshet::follower {
namespace {

// A small Redis is swept at once, without waiting for the rate limit.
constexpr int kBurstPages = 4;
// Readers fetch the watermark often, so it lists a rule whole rather than many parts of it.
constexpr std::size_t kMostListedForOneRule = 4;
constexpr Duration kMergeShownFor = std::chrono::minutes(1);

}  // namespace

Sweeper::Sweeper(model::Store& store, const Clock& clock, std::uint32_t rate, model::StraySlots* strays,
                 KeyIndex* index)
    : store_(store),
      index_(index),
      clock_(clock),
      page_time_(Duration(std::chrono::seconds(Walk::kPageKeys)) / rate),
      scan_walk_(store, strays),
      index_walk_(index) {}

void Sweeper::purge(const model::Purge& purge) {
  promised_ = request({.purges = {purge}});
}

void Sweeper::sweep(const model::SweepList& patterns) {
  if (!patterns.empty()) promised_ = request({.sweeps = patterns});
}

Ticket Sweeper::sweep_again(const model::SweepList& patterns) {
  return patterns.empty() ? 0 : request({.delayed_deletes = patterns});
}

Ticket Sweeper::request(Round round) {
  round.first = ++requests_;
  queue(std::move(round));
  return requests_;
}

bool Sweeper::is_indexed(const model::KeyPattern& whole) const {
  return index_ != nullptr && index_->ready(whole) != nullptr;
}

void Sweeper::queue(Round round) {
  const auto note_merges = [this](Round& merging) {
    for (model::SweepList* list : {&merging.sweeps, &merging.delayed_deletes}) {
      for (const model::KeyPattern& whole : list->take_merged()) merged_[whole] = clock_.now();
    }
  };
  note_merges(round);
  indexed_.next.add(round.extract_if([this](const model::KeyPattern& whole) { return is_indexed(whole); }));
  scanned_.next.add(round);
  note_merges(indexed_.next);
  note_merges(scanned_.next);
}

// A request that changes lanes starts over there.
void Sweeper::reroute() {
  if (index_ == nullptr || std::exchange(routed_, index_->revision()) == index_->revision()) return;
  // An index may have been lost and built again, so that a walk over it has yet to catch up.
  Round moving = std::exchange(indexed_.current, {});
  moving.add(std::exchange(indexed_.next, {}));
  const auto leaves = [this](const model::KeyPattern& whole) { return is_indexed(whole); };
  moving.add(scanned_.current.extract_if(leaves));
  moving.add(scanned_.next.extract_if(leaves));
  scan_walk_.narrow(scanned_.current.patterns());
  queue(std::move(moving));
}

std::optional<Instant> Sweeper::due() const {
  std::optional<Instant> first;
  for (const Lane* lane : {&scanned_, &indexed_}) {
    if (!lane->idle()) first = std::min(first.value_or(Instant::max()), lane->next_page);
  }
  return first;
}

Ticket Sweeper::finished() const {
  return std::min({requests_ + 1, scanned_.current.first, scanned_.next.first, indexed_.current.first,
                   indexed_.next.first}) -
         1;
}

void Sweeper::step() {
  reroute();
  if (indexed_.current.empty() && !indexed_.next.empty() && clock_.now() >= indexed_.next_page) {
    index_->catch_up();
    if (routed_ != index_->revision()) return reroute();
    step(indexed_);
  } else if (!indexed_.current.empty()) {
    step(indexed_);
  }
  step(scanned_);
}

void Sweeper::step(Lane& lane) {
  const Instant time = clock_.now();
  if (lane.idle() || time < lane.next_page) return;
  lane.next_page = std::max(lane.next_page, time - kBurstPages * page_time_) + page_time_;
  if (lane.current.empty()) {
    lane.current = std::exchange(lane.next, {});
    lane.walk.begin(lane.current.patterns());
    lane.found = 0;
  }
  const Walk::Page page = lane.walk.page();
  if (!page.keys.empty()) store_.invalidate(page.keys, std::nullopt);
  lane.found += page.keys.size();
  if (!lane.current.purges.empty()) purged_ += page.keys.size();
  if (page.last) end_round(lane);
}

void Sweeper::end_round(Lane& lane) {
  const bool purged = !std::exchange(lane.current, {}).purges.empty();
  const Lane& other = &lane == &scanned_ ? indexed_ : scanned_;
  if (purged && other.current.purges.empty() && other.next.purges.empty())
    log::info("the purge is done: it dropped {}", counted(std::exchange(purged_, 0), "key"));
}

void Sweeper::list_pending(model::Watermark& mark) const {
  for (const Round* round : {&scanned_.current, &scanned_.next, &indexed_.current, &indexed_.next}) {
    mark.purging.insert(round->purges.begin(), round->purges.end());
    round->sweeps.cover(mark.sweeping, kMostListedForOneRule);
  }
}

void Sweeper::list_whole(WholeSweeps& sweeps) const {
  const auto add = [&sweeps](const Round& round, double progress) {
    for (const model::Purge& purge : round.purges) sweeps.try_emplace(purge.pattern, progress);
    for (const auto& [whole, parts] : round.sweeps.by_rule()) {
      if (parts.contains(whole)) sweeps.try_emplace(whole, progress);
    }
  };
  for (const Lane* lane : {&scanned_, &indexed_}) {
    if (!lane->current.empty()) add(lane->current, lane->walk.progress());
    add(lane->next, 0);
  }
}

std::set<model::KeyPattern> Sweeper::merged() const {
  std::set<model::KeyPattern> patterns;
  for (const auto& [whole, time] : merged_) {
    if (clock_.now() < time + kMergeShownFor) patterns.insert(whole);
  }
  return patterns;
}

double Sweeper::progress() const {
  if (scanned_.current.empty()) return scanned_.next.empty() ? 1 : 0;
  return scan_walk_.progress();
}

}  // namespace freshet::follower
