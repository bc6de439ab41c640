#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>

#include "base/time.h"

namespace freshet::write_behind {

/// How the threads of one process wake its flusher, and hear of its batches. Other processes cannot use it, so both
/// sides must also look at the backlog now and then. Thread-safe.
class FlushBell {
 public:
  /// How long a write waits for others to join its batch.
  static constexpr Duration kGather = Millis(25);

  /// These end the flusher's present rest, or its next one if it is at work: within kGather, and at once.
  void note_write() { ring(has_write_); }
  void hurry() { ring(is_hurried_); }

  /// Calls `listener` on the flusher's thread after each batch, until the result is destroyed. It must be quick, and
  /// must not use the bell. The bell must outlive the result.
  [[nodiscard]] std::shared_ptr<void> listen(std::function<void()> listener);

  /// For the flusher. Returns false if it is to stop.
  bool rest(Duration longest, const std::stop_token& stop);
  void announce_batch();

 private:
  void ring(bool& reason);

  std::mutex mutex_;
  std::condition_variable_any rung_;
  bool has_write_ = false;
  bool is_hurried_ = false;
  std::list<std::function<void()>> listeners_;
};

}  // namespace freshet::write_behind
