#include "write_behind/flush_bell.h"

#include <algorithm>
#include <utility>

namespace freshet::write_behind {

void FlushBell::ring(bool& reason) {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(reason, true)) rung_.notify_one();
}

std::shared_ptr<void> FlushBell::listen(std::function<void()> listener) {
  std::unique_lock lock(mutex_);
  const auto place = listeners_.insert(listeners_.end(), std::move(listener));
  lock.unlock();
  return {this, [place](FlushBell* bell) {
            const std::lock_guard leaving(bell->mutex_);
            bell->listeners_.erase(place);
          }};
}

bool FlushBell::rest(Duration longest, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const Instant end = now() + longest;
  rung_.wait_until(lock, stop, end, [this] { return has_write_ || is_hurried_; });
  rung_.wait_until(lock, stop, std::min(end, now() + kGather), [this] { return is_hurried_; });
  has_write_ = is_hurried_ = false;
  return !stop.stop_requested();
}

void FlushBell::announce_batch() {
  const std::lock_guard lock(mutex_);
  for (const std::function<void()>& listener : listeners_) listener();
}

}  // namespace freshet::write_behind
