#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <random>
#include <string_view>
#include <thread>
#include <vector>

namespace freshet::reader {

/// By chance.
inline bool one_in(std::uint32_t times) {
  thread_local std::minstd_rand dice(
      static_cast<std::uint32_t>(std::hash<std::thread::id>()(std::this_thread::get_id())));
  return dice() % times == 0;
}

/// Remembers roughly which keys have been read lately, in two bytes each, so that a scan gets none into a cache.
/// Thread-safe.
class Doorkeeper {
 public:
  explicit Doorkeeper(std::size_t slots) : marks_(slots) {}

  /// Notes a read of `key`, and returns whether there has been another in this period of time or the last.
  bool has_seen(std::string_view key, std::uint64_t period) {
    const std::uint64_t hash = std::hash<std::string_view>()(key);
    const auto mark_in = [hash](std::uint64_t some) {
      return static_cast<std::uint16_t>(((hash >> 48U) + some) * 2 + 1);
    };
    std::atomic<std::uint16_t>& slot = marks_[hash % marks_.size()];
    const std::uint16_t there = slot.load(std::memory_order_relaxed);
    if (there == mark_in(period) || there == mark_in(period - 1)) return true;
    // If the later always won, two keys of one slot that are read in turns would keep each other out.
    if (there == 0 || one_in(2)) slot.store(mark_in(period), std::memory_order_relaxed);
    return false;
  }

  std::size_t bytes() const { return marks_.size() * sizeof(std::uint16_t); }

 private:
  std::vector<std::atomic<std::uint16_t>> marks_;
};

}  // namespace freshet::reader
