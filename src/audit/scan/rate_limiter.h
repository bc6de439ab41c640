#pragma once

#include <algorithm>
#include <cstdint>
#include <stop_token>

#include "base/error.h"
#include "base/time.h"

namespace freshet::audit {

/// Keeps work to a rate. Time that went unused is not made up for.
class RateLimiter {
 public:
  /// A `rate` of zero is no limit.
  explicit RateLimiter(std::uint32_t rate, std::stop_token stop = {}) : rate_(rate), stop_(std::move(stop)) {}

  /// Waits until the work so far has had its time, and adds `count` to it. Throws Stopped.
  void take(std::size_t count) {
    if (stop_.stop_requested() || (rate_ > 0 && !sleep_unless_stopped(due_ - now(), stop_))) throw Stopped();
    if (rate_ > 0) due_ = std::max(due_, now() - Millis(10)) + Duration(std::chrono::seconds(count)) / rate_;
  }

  /// A batch that takes about a tenth of a second's share.
  std::size_t batch(std::size_t most) const { return rate_ == 0 ? most : std::clamp<std::size_t>(rate_ / 10, 1, most); }

  const std::stop_token& stop() const { return stop_; }

 private:
  std::uint32_t rate_;
  std::stop_token stop_;
  Instant due_{};
};

}  // namespace freshet::audit
