#include "reader/shared_barrier.h"

namespace freshet::reader {

std::optional<model::Position> SharedBarrier::take(Instant deadline) {
  std::unique_lock lock(mutex_);
  const std::uint64_t wanted = begun_ + 1;
  if (!answered_.wait_until(lock, deadline, [&] { return ended_ >= wanted || begun_ == ended_; })) return std::nullopt;
  if (ended_ >= wanted) return answer_;
  ++begun_;
  lock.unlock();
  std::optional<model::Position> answer = query_();
  lock.lock();
  answer_ = answer;
  ++ended_;
  lock.unlock();
  answered_.notify_all();
  return answer;
}

}  // namespace freshet::reader
