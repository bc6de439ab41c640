#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>

#include "base/time.h"

namespace freshet::lab {

/// Any number of durations, in bounded memory. Unlike Prometheus's it can be merged, and gives quantiles. Not
/// thread-safe.
class Histogram {
 public:
  void add(Duration duration) {
    const double millis = std::chrono::duration<double, std::milli>(duration).count();
    ++buckets_[millis <= 0 ? kZero : static_cast<int>(std::ceil(std::log(millis) / std::log(kGrowth)))];
    ++count_;
    longest_ = std::max(longest_, millis);
  }

  void add(const Histogram& other) {
    for (const auto& [bucket, count] : other.buckets_) buckets_[bucket] += count;
    count_ += other.count_;
    longest_ = std::max(longest_, other.longest_);
  }

  std::uint64_t count() const { return count_; }

  /// In milliseconds, and exact.
  double longest() const { return longest_; }

  /// The milliseconds that `share` of them do not exceed, rounded up by at most 1%. Zero if there are none.
  double quantile(double share) const {
    double seen = 0;
    for (const auto& [bucket, count] : buckets_) {
      seen += static_cast<double>(count);
      if (seen < share * static_cast<double>(count_)) continue;
      return bucket == kZero ? 0 : std::min(longest_, std::pow(kGrowth, bucket));
    }
    return longest_;
  }

 private:
  static constexpr double kGrowth = 1.01;
  static constexpr int kZero = -1'000'000;

  std::map<int, std::uint64_t> buckets_;
  std::uint64_t count_ = 0;
  double longest_ = 0;
};

}  // namespace freshet::lab
