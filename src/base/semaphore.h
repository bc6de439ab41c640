#pragma once

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>

#include "base/time.h"

namespace freshet {

/// Bounds how many do something at once. Thread-safe.
/// It is not std::counting_semaphore, which in libstdc++ 12 can sleep through a release (GCC bug 104928).
class Semaphore {
  struct GiveBack {
    void operator()(Semaphore* permits) const {
      {
        const std::lock_guard lock(permits->mutex_);
        ++permits->free_;
      }
      permits->freed_.notify_one();
    }
  };

 public:
  using Permit = std::unique_ptr<Semaphore, GiveBack>;

  explicit Semaphore(std::size_t count) : free_(count) {}

  /// Null if none came free by `deadline`.
  Permit take(Instant deadline) {
    std::unique_lock lock(mutex_);
    if (!freed_.wait_until(lock, deadline, [this] { return free_ > 0; })) return nullptr;
    --free_;
    return Permit(this);
  }

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  std::size_t free_;
};

}  // namespace freshet
