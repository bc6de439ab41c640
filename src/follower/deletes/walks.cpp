#include "follower/deletes/walks.h"

#include <algorithm>

#include "model/guard.h"

namespace freshet::follower {
namespace {

model::PatternSet compile_list(const model::SweepList& list) {
  std::set<model::KeyPattern> patterns;
  list.cover(patterns);
  return model::PatternSet(patterns);
}

}  // namespace

// Guards go first, in a pass of their own. A fill in flight is then either refused, or lands before the values' pass
// begins. In a single pass it could land behind the cursor while its guard was still ahead.
void ScanWalk::begin(const model::SweepList& patterns) {
  narrow(patterns);
  guards_ = true;
  cursor_ = 0;
}

void ScanWalk::narrow(const model::SweepList& patterns) {
  patterns_ = compile_list(patterns);
}

Walk::Page ScanWalk::page() {
  const std::string glob = guards_ ? model::guard_glob(patterns_.glob()) : patterns_.glob();
  const model::ScanPage scanned =
      strays_ == nullptr ? store_.scan(cursor_, glob, kPageKeys) : strays_->scan_strays(cursor_, glob, kPageKeys);
  Page page{.last = !guards_ && scanned.cursor == 0};
  for (const std::string& name : scanned.keys) {
    const auto key = guards_ ? model::guarded_key(name) : std::optional<std::string_view>(name);
    if (key && patterns_.matches(*key)) page.keys.emplace_back(*key);
  }
  cursor_ = scanned.cursor;
  guards_ = guards_ && cursor_ != 0;
  return page;
}

// One pass will do, since a key is in the index for as long as either it or its guard exists.
void IndexWalk::begin(const model::SweepList& patterns) {
  ranges_.clear();
  all_ = seen_ = 0;
  for (const auto& [whole, parts] : patterns.by_rule()) {
    all_ += index_->ready(whole)->keys().size();
    for (const model::KeyPattern& part : parts) {
      if (ranges_.empty() || ranges_.back().whole != whole || !part.prefix.starts_with(ranges_.back().prefix))
        ranges_.push_back({whole, part.prefix, {}});
    }
  }
  patterns_ = compile_list(patterns);
}

Walk::Page IndexWalk::page() {
  // Looking at a key costs Redis nothing, and this process far less than a delete.
  constexpr std::size_t kMostLookedAt = 16 * kPageKeys;
  Page page;
  for (std::size_t looked_at = 0; !ranges_.empty() && page.keys.size() < kPageKeys && looked_at < kMostLookedAt;) {
    Range& range = ranges_.front();
    const std::size_t most = kPageKeys - page.keys.size();
    const std::vector<IndexedKey*> keys = index_->ready(range.whole)->keys().range(range.prefix, range.from, most);
    for (const IndexedKey* key : keys) {
      if (patterns_.matches(key->name())) page.keys.emplace_back(key->name());
    }
    looked_at += keys.size() + 1;
    seen_ += keys.size();
    if (keys.size() < most) {
      ranges_.pop_front();
    } else {
      range.from = std::string(keys.back()->name()) + '\0';
    }
  }
  page.last = ranges_.empty();
  return page;
}

}  // namespace freshet::follower
