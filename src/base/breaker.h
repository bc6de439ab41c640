#pragma once

#include <atomic>

#include "base/time.h"

namespace freshet {

/// Keeps callers off a server that has just failed, so that they do not each wait out a timeout. Thread-safe.
class Breaker {
 public:
  /// After a failure, one caller every `pause` gets to try.
  explicit Breaker(Duration pause) : pause_(pause) {}

  /// `attempt` is the longest that a try can take.
  bool allows(Duration attempt) {
    Instant retry_at = retry_at_.load(std::memory_order_relaxed);
    if (retry_at == Instant()) return true;
    const Instant time = now();
    return time >= retry_at && retry_at_.compare_exchange_strong(retry_at, time + attempt + pause_);
  }

  /// Whether allows() would say no.
  bool is_open() const {
    const Instant retry_at = retry_at_.load(std::memory_order_relaxed);
    return retry_at != Instant() && now() < retry_at;
  }

  void failed() { retry_at_ = now() + pause_; }

  void succeeded() {
    if (retry_at_.load(std::memory_order_relaxed) != Instant()) retry_at_ = Instant();
  }

 private:
  Duration pause_;
  std::atomic<Instant> retry_at_{};
};

}  // namespace freshet
