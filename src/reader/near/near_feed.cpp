#include "reader/near/near_feed.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace freshet::reader {
namespace {

// A busy follower moves the watermark a thousand times a second, and `within` has no need of each.
constexpr Duration kRestBetweenWatermarks = Millis(20);
constexpr Duration kRestBetweenFetches = Millis(2);

/// Redis announces only the change of a key that it has. Keys can leave it unannounced, by SWAPDB or with a slot, and
/// their later invalidations would then go unheard. A follower's watermark is another one after that.
bool continues(const model::Evidence& last, const model::Evidence& next) {
  if (!last.parsed || !next.parsed) return !last.parsed && !next.parsed;
  const auto identity = [](const model::Watermark& mark) {
    return std::tie(mark.era, mark.term, mark.nonce, mark.server, mark.slots);
  };
  return identity(last.parsed->mark) == identity(next.parsed->mark);
}

}  // namespace

NearFeed::NearFeed(NearCache& cache, std::shared_ptr<NearInbox> inbox, model::NoticeLink& link)
    : cache_(cache), inbox_(std::move(inbox)), link_(link), last_expiry_(cache.clock().now() + cache.options().life) {}

NearFeed::~NearFeed() {
  if (source_) cache_.end(*source_);
}

void NearFeed::hear() {
  const model::Notices notices = link_.take_notices();
  has_new_watermark_ = has_new_watermark_ || notices.of_watermark || notices.of_all;
  cache_.hear(notices);
}

void NearFeed::fetch() {
  // A key counts only if it was read between two watermarks of one source.
  std::vector<model::HotKey> keys = source_ ? cache_.begin_fetch(*inbox_) : std::vector<model::HotKey>();
  const bool was_announced = std::exchange(has_new_watermark_, false);
  const Instant asked = cache_.clock().now();
  model::NoticeLink::Round round = link_.fetch(keys);
  model::Evidence evidence = watermarks_.weigh(round.reading);
  // The watermark vouches for the deletes that came before it, so their notices must take effect first.
  hear();

  const bool is_same_source = source_ && continues(source_->evidence, evidence);
  const bool has_moved = is_same_source && evidence.parsed && evidence.parsed->text != source_->evidence.parsed->text;
  if (has_moved && !was_announced && !has_new_watermark_) throw NoNotices();
  // In a long silence, a slot may have left and come back.
  if (!is_same_source || cache_.clock().now() - source_->asked >= cache_.options().lease) {
    if (source_) cache_.end(*source_);
    source_ = std::make_shared<NearSource>();
    source_->inbox = inbox_;
    keys.clear();
  }
  cache_.end_fetch(*source_, copies_of(std::move(keys), std::move(round.keys), asked), std::move(evidence), asked);
}

Copies::List NearFeed::copies_of(std::vector<model::HotKey> keys, std::vector<model::Fetched> fetched, Instant asked) {
  const auto life = std::chrono::ceil<Millis>(cache_.options().life);
  Copies::List copies;
  for (std::size_t index = 0; index < keys.size(); ++index) {
    auto& [seen, ttl] = fetched[index];
    if (seen.state != model::Seen::State::cached) continue;
    Copy& copy = copies.emplace_back();
    copy.key = std::move(keys[index].key);
    copy.value = std::move(seen.value);
    if (copy.value) copy.value->shrink_to_fit();
    copy.origin = std::move(seen.origin);
    copy.is_hash = keys[index].is_hash;
    copy.expires = asked + std::min(ttl.value_or(life), life);
    copy.source = source_;
  }
  if (!keys.empty()) last_expiry_ = asked + life;
  return copies;
}

Instant NearFeed::due() {
  if (!source_) return {};
  const Instant last = source_->asked;
  if (has_new_watermark_ && cache_.clock().now() < inbox_->hurried_until.load()) return last;
  if (cache_.has_hot_keys(*inbox_)) return last + kRestBetweenFetches;
  return last + (has_new_watermark_ ? kRestBetweenWatermarks : cache_.options().lease / 4);
}

bool NearFeed::is_unused() {
  return cache_.clock().now() >= last_expiry_ && !cache_.has_hot_keys(*inbox_);
}

}  // namespace freshet::reader
