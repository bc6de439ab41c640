#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>

#include "base/time.h"
#include "model/change.h"

namespace freshet::db {

/// Carries changes from the thread that reads the log to the one that applies them. Bounded by bytes. Thread-safe.
class BatchQueue {
 public:
  /// Waits until there is room or `deadline` passes; returns which.
  bool wait_for_room(Instant deadline);

  /// `weight` is the batch's size in memory.
  void push(model::Batch batch, std::size_t weight);

  /// From now on take() throws `error`, and wait_for_room() does not wait. The first error stays.
  void fail(const std::exception_ptr& error);

  /// See ChangeLog::take().
  model::Batch take(Instant deadline);

 private:
  struct Item {
    model::Batch batch;
    std::size_t weight = 0;
  };

  std::mutex mutex_;
  std::condition_variable filled_;
  std::condition_variable drained_;
  std::deque<Item> items_;
  std::size_t weight_ = 0;
  std::exception_ptr error_;
};

}  // namespace freshet::db
