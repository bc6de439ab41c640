#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <string_view>

namespace freshet::protocol {

/// Recent leases that a reader has waited for in vain, so that later readers need not. It can forget one, which costs
/// a wait. Thread-safe.
class OverdueLeases {
 public:
  void add(std::string_view lease) {
    const std::size_t mark = mark_of(lease);
    marks_[slot_of(mark)] = mark;
  }

  bool contains(std::string_view lease) const {
    const std::size_t mark = mark_of(lease);
    return marks_[slot_of(mark)] == mark;
  }

 private:
  static constexpr std::size_t kSlots = 256;

  /// Never 0, which an empty slot holds.
  static std::size_t mark_of(std::string_view lease) { return std::hash<std::string_view>()(lease) | 1U; }
  static std::size_t slot_of(std::size_t mark) { return mark / 2 % kSlots; }

  std::array<std::atomic<std::size_t>, kSlots> marks_{};
};

}  // namespace freshet::protocol
