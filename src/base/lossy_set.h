#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <functional>
#include <string_view>

namespace freshet {

/// A set of strings in fixed space, for hints: a later string can push an earlier one out. Thread-safe.
template <std::size_t kSlots>
class LossySet {
 public:
  void add(std::string_view text) {
    const std::size_t mark = mark_of(text);
    marks_[slot_of(mark)] = mark;
  }

  void remove(std::string_view text) {
    std::size_t mark = mark_of(text);
    marks_[slot_of(mark)].compare_exchange_strong(mark, 0);
  }

  bool contains(std::string_view text) const {
    const std::size_t mark = mark_of(text);
    return marks_[slot_of(mark)] == mark;
  }

 private:
  /// Never 0, which an empty slot holds.
  static std::size_t mark_of(std::string_view text) { return std::hash<std::string_view>()(text) | 1U; }
  static std::size_t slot_of(std::size_t mark) { return mark / 2 % kSlots; }

  std::array<std::atomic<std::size_t>, kSlots> marks_{};
};

}  // namespace freshet
