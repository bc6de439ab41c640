#pragma once

#include <atomic>
#include <cstddef>

namespace freshet {

/// Counts the bytes that many holders have together, against one limit. Thread-safe.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::size_t limit) : limit_(limit) {}

  std::size_t used() const { return used_; }
  std::size_t limit() const { return limit_; }
  void set_limit(std::size_t limit) { limit_ = limit; }
  bool is_exceeded() const { return used_ > limit_; }

  /// Whoever enforces the limit could free this much by refusing one holder.
  void note_largest(std::size_t bytes) { largest_ = bytes; }

 private:
  friend class MemoryCharge;

  std::atomic<std::size_t> used_ = 0;
  std::atomic<std::size_t> limit_;
  std::atomic<std::size_t> largest_ = 0;
};

/// One holder's part of a budget, until it is destroyed. One thread at a time may use it.
class MemoryCharge {
 public:
  /// Without a budget it counts nothing.
  explicit MemoryCharge(MemoryBudget* budget = nullptr) : budget_(budget) {}
  MemoryCharge(const MemoryCharge&) = delete;
  MemoryCharge& operator=(const MemoryCharge&) = delete;
  ~MemoryCharge() { set(0); }

  std::size_t bytes() const { return bytes_; }

  /// Returns whether it has grown. It counts whole pages, so that small requests and replies touch nothing shared.
  bool set(std::size_t bytes);

  /// As set(), for a holder that cannot be made to let go later. Throws TooLarge, having changed nothing, if the budget
  /// has no room and no other holder is larger.
  void require(std::size_t bytes);

 private:
  MemoryBudget* budget_;
  std::size_t bytes_ = 0;
};

}  // namespace freshet
