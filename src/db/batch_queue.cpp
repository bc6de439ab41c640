#include "db/batch_queue.h"

#include <algorithm>
#include <iterator>

namespace freshet::db {
namespace {

constexpr std::size_t kQueueCapacity = std::size_t{8} << 20;
constexpr std::size_t kMostInOneTake = std::size_t{1} << 20;

}  // namespace

bool BatchQueue::wait_for_room(Instant deadline) {
  std::unique_lock lock(mutex_);
  return drained_.wait_until(lock, deadline, [this] { return error_ || weight_ < kQueueCapacity; });
}

void BatchQueue::push(model::Batch batch, std::size_t weight) {
  {
    const std::lock_guard lock(mutex_);
    if (batch.entries.empty() && !items_.empty()) {
      items_.back().batch.through = batch.through;
      return;
    }
    items_.push_back({std::move(batch), weight});
    weight_ += weight;
  }
  filled_.notify_one();
}

void BatchQueue::fail(const std::exception_ptr& error) {
  {
    const std::lock_guard lock(mutex_);
    if (!error_) error_ = error;
  }
  filled_.notify_all();
  drained_.notify_all();
}

model::Batch BatchQueue::take(Instant deadline) {
  std::unique_lock lock(mutex_);
  filled_.wait_until(lock, deadline, [this] { return error_ || !items_.empty(); });
  if (error_) std::rethrow_exception(error_);
  model::Batch merged;
  for (std::size_t taken = 0; !items_.empty() && taken < kMostInOneTake; items_.pop_front()) {
    Item& item = items_.front();
    std::ranges::move(item.batch.entries, std::back_inserter(merged.entries));
    merged.through = item.batch.through;
    taken += item.weight;
    weight_ -= item.weight;
  }
  drained_.notify_one();
  return merged;
}

}  // namespace freshet::db
