#include "audit/watch/follower_debt.h"

#include "base/log.h"
#include "model/watermark.h"
#include "redis/store/store.h"

namespace freshet::audit {

bool FollowerDebt::operator()(std::string_view key, Instant time) {
  if (now() >= next_reading_) read();
  const bool alive = as_of_ && now() < moved_ + std::chrono::seconds(5);
  return alive && (applied_until_ < time || unswept_.matches(key));
}

void FollowerDebt::read() {
  try {
    if (!store_) store_ = redis::open_store(endpoint_, name_);
    const std::string text = store_->read_watermark();
    const Instant asked = now();
    next_reading_ = asked + Millis(50);
    if (text.empty()) return as_of_.reset();
    const model::Watermark mark = model::Watermark::decode(text);
    applied_until_ = asked - (store_->time() - mark.as_of);
    if (as_of_ != mark.as_of) moved_ = as_of_ ? asked : applied_until_;
    as_of_ = mark.as_of;
    unswept_ = model::PatternSet(mark.pending());
  } catch (const Error& error) {
    // An account that may read only the application's keys can still audit them.
    log::debug("going on without the watermark: {}", error.what());
    store_.reset();
    as_of_.reset();
    next_reading_ = now() + std::chrono::seconds(1);
  }
}

}  // namespace freshet::audit
