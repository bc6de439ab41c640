#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <random>
#include <string_view>
#include <vector>

namespace freshet::reader {

/// Remembers roughly which keys have been read lately, in two bytes each, so that a scan gets none into a cache.
/// Thread-safe.
class Doorkeeper {
 public:
  explicit Doorkeeper(std::size_t slots) : marks_(slots) {}

  /// Notes a read of `key`, and returns whether there has been another.
  bool has_seen(std::string_view key) {
    const std::uint64_t hash = std::hash<std::string_view>()(key);
    const auto mark = static_cast<std::uint16_t>((hash >> 48U) | 1U);
    std::atomic<std::uint16_t>& slot = marks_[hash % marks_.size()];
    const std::uint16_t there = slot.load(std::memory_order_relaxed);
    if (there == mark) return true;
    // If the later always won, two keys of one slot that are read in turns would keep each other out.
    thread_local std::minstd_rand coin;
    if (there == 0 || coin() % 2 == 0) slot.store(mark, std::memory_order_relaxed);
    return false;
  }

  std::size_t bytes() const { return marks_.size() * sizeof(std::uint16_t); }

 private:
  std::vector<std::atomic<std::uint16_t>> marks_;
};

}  // namespace freshet::reader
