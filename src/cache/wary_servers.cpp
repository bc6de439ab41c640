#include "cache/wary_servers.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"

namespace freshet::cache {

model::Position WaryServers::barrier() {
  std::unique_lock lock(mutex_);
  const std::uint64_t earlier_failures = failures_;
  lock.unlock();
  try {
    model::Position position = servers_->barrier();
    lock.lock();
    if (earlier_failures > covered_) {
      covered_ = earlier_failures;
      floor_ = position;
    }
    return position;
  } catch (const Error&) {
    lock.lock();
    ++failures_;
    throw;
  }
}

void WaryServers::make_up() {
  {
    const std::lock_guard lock(mutex_);
    if (covered_ == failures_ || now() < next_try_) return;
    next_try_ = now() + std::chrono::seconds(1);
  }
  try {
    barrier();
  } catch (const Error& error) {
    log::debug("passing over the replicas: {}", error.what());
  }
}

db::Loaded WaryServers::load(const db::LoadQuery& query) {
  if (!query.replica_floor) return servers_->load(query);
  make_up();
  db::LoadQuery wary = query;
  {
    const std::lock_guard lock(mutex_);
    if (covered_ < failures_) {
      wary.replica_floor.reset();
    } else if (floor_ && floor_->era == wary.replica_floor->era) {
      wary.replica_floor->offset = std::max(wary.replica_floor->offset, floor_->offset);
    }
  }
  return servers_->load(wary);
}

}  // namespace freshet::cache
