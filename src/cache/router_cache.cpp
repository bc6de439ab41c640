#include "cache/router_cache.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"

namespace freshet::cache {

RouterCache::RouterCache(const rules::Rules& rules, db::Dialect dialect, OpenSource open_source)
    : rules_(rules), dialect_(dialect), open_source_(std::move(open_source)) {
  adopt(open_source_({})->fitting_schema());
  thread_ = std::jthread([this](const std::stop_token& stop) { follow(stop); });
}

void RouterCache::doubt() const {
  const std::lock_guard lock(mutex_);
  in_doubt_ = true;
  doubted_.notify_one();
}

bool RouterCache::rest(Duration longest, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  doubted_.wait_for(lock, stop, longest, [this] { return in_doubt_; });
  in_doubt_ = false;
  return !stop.stop_requested();
}

void RouterCache::follow(const std::stop_token& stop) {
  constexpr Duration kShortestPause = std::chrono::seconds(1);
  constexpr int kRestAfterReading = 50;
  std::unique_ptr<db::Source> source;
  for (Duration pause = kShortestPause; rest(pause, stop);) {
    try {
      if (!source) source = open_source_(stop);
      const Instant began = now();
      adopt(source->schema());
      pause = std::clamp(kRestAfterReading * (now() - began), kShortestPause, 10 * kShortestPause);
    } catch (const Error& error) {
      log::debug("cannot read the schema for the gateway: {}", error.what());
      source.reset();
    }
  }
}

void RouterCache::adopt(std::shared_ptr<const db::Schema> schema) {
  if (schema_ && *schema_ == *schema) return;
  auto next = std::make_shared<const rules::Router>(rules_, *schema, dialect_, router().get());
  schema_ = std::move(schema);
  const std::lock_guard lock(mutex_);
  router_ = std::move(next);
}

}  // namespace freshet::cache
