#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace freshet::reader {

/// A count that many threads change and few read. Threads that began one after another write to cache lines of their
/// own. Thread-safe.
class StripedCount {
 public:
  /// The calling thread's part.
  std::atomic<std::uint64_t>& own() {
    static std::atomic<std::size_t> threads = 0;
    thread_local const std::size_t stripe = threads++ % kStripes;
    return stripes_[stripe].count;
  }

  std::uint64_t total() const {
    std::uint64_t sum = 0;
    for (const Stripe& stripe : stripes_) sum += stripe.count;
    return sum;
  }

 private:
  static constexpr std::size_t kStripes = 64;

  /// Processors fetch cache lines in pairs.
  struct alignas(128) Stripe {
    std::atomic<std::uint64_t> count = 0;
  };

  std::array<Stripe, kStripes> stripes_;
};

}  // namespace freshet::reader
