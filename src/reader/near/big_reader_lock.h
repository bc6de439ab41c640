#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "base/time.h"
#include "reader/near/striped_count.h"

namespace freshet::reader {

/// A shared mutex whose readers write to no memory that they have in common, which those of std::shared_mutex do. It is
/// for short reads and rare writes. A thread may not take it twice, even to read.
class BigReaderLock {
 public:
  void lock_shared() {
    std::atomic<std::uint64_t>& own = readers_.own();
    ++own;
    if (!is_writing_) return;
    --own;
    const std::lock_guard turn(writer_);
    ++own;
  }

  void unlock_shared() { readers_.own().fetch_sub(1, std::memory_order_release); }

  void lock() {
    constexpr int kSpins = 200;
    writer_.lock();
    is_writing_ = true;
    // A reader that is still there after the spins has lost its core, and may need this one.
    for (int tries = 0; readers_.total() != 0; ++tries) {
      if (tries >= kSpins) std::this_thread::sleep_for(Micros(20));
    }
  }

  void unlock() {
    is_writing_ = false;
    writer_.unlock();
  }

 private:
  StripedCount readers_;
  std::atomic<bool> is_writing_ = false;
  std::mutex writer_;
};

}  // namespace freshet::reader
