#include "follower/deletes/sweeper.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "model/guard.h"

namespace freshet::follower {
namespace {

constexpr std::size_t kPageKeys = 1000;
// A small Redis is swept at once, without waiting for the rate limit.
constexpr int kBurstPages = 4;
// Readers fetch the watermark often, so it lists a rule whole rather than many parts of it.
constexpr std::size_t kMostListedForOneRule = 4;

}  // namespace

Sweeper::Sweeper(model::Store& store, const Clock& clock, std::uint32_t rate, model::StraySlots* strays)
    : store_(store), strays_(strays), clock_(clock), page_time_(Duration(std::chrono::seconds(kPageKeys)) / rate) {}

void Sweeper::purge(const model::Purge& purge) {
  next_.purges.insert(purge);
  promised_ = next_ticket();
}

void Sweeper::sweep(const model::SweepList& patterns) {
  if (patterns.empty()) return;
  next_.sweeps.add(patterns);
  promised_ = next_ticket();
}

Ticket Sweeper::sweep_again(const model::SweepList& patterns) {
  if (patterns.empty()) return 0;
  next_.delayed_deletes.add(patterns);
  return next_ticket();
}

std::optional<Instant> Sweeper::due() const {
  if (pass_ == Pass::none && next_.empty()) return std::nullopt;
  return next_page_;
}

void Sweeper::step() {
  const Instant time = clock_.now();
  if (!due() || time < next_page_) return;
  next_page_ = std::max(next_page_, time - kBurstPages * page_time_) + page_time_;
  if (pass_ == Pass::none) begin_round();
  sweep_page();
  if (cursor_ != 0) return;
  if (pass_ == Pass::guards) {
    pass_ = Pass::values;
  } else {
    end_round();
  }
}

void Sweeper::begin_round() {
  current_ = std::exchange(next_, {});
  std::set<model::KeyPattern> patterns;
  for (const model::Purge& purge : current_.purges) patterns.insert(purge.pattern);
  current_.sweeps.cover(patterns);
  current_.delayed_deletes.cover(patterns);
  patterns_ = model::PatternSet(patterns);
  found_ = 0;
  // Guards go first, in a pass of their own. A fill in flight is then either refused, or lands before the values'
  // pass begins. In a single pass it could land behind the cursor while its guard was still ahead.
  pass_ = Pass::guards;
}

void Sweeper::sweep_page() {
  const bool guards = pass_ == Pass::guards;
  const std::string glob = guards ? model::guard_glob(patterns_.glob()) : patterns_.glob();
  const model::ScanPage page =
      strays_ == nullptr ? store_.scan(cursor_, glob, kPageKeys) : strays_->scan_strays(cursor_, glob, kPageKeys);
  std::vector<std::string> keys;
  for (const std::string& scanned : page.keys) {
    const auto key = guards ? model::guarded_key(scanned) : std::optional<std::string_view>(scanned);
    if (key && patterns_.matches(*key)) keys.emplace_back(*key);
  }
  if (!keys.empty()) store_.invalidate(keys, std::nullopt);
  found_ += keys.size();
  cursor_ = page.cursor;
}

void Sweeper::end_round() {
  if (!current_.purges.empty()) log::info("the purge is done: it dropped {}", counted(found_, "key"));
  current_ = {};
  patterns_ = {};
  pass_ = Pass::none;
  ++finished_;
}

void Sweeper::list_pending(model::Watermark& mark) const {
  for (const Round* round : {&current_, &next_}) {
    mark.purging.insert(round->purges.begin(), round->purges.end());
    round->sweeps.cover(mark.sweeping, kMostListedForOneRule);
  }
}

double Sweeper::progress() const {
  if (pass_ == Pass::none) return next_.empty() ? 1 : 0;
  return ((pass_ == Pass::values ? 1 : 0) + model::scanned_fraction(cursor_)) / 2;
}

}  // namespace freshet::follower
