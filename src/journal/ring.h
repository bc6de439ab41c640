#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace freshet::journal {

struct Bulk {
  std::size_t entries = 0;
  std::size_t bytes = 0;
};

/// The latest items, within a bound on both entries and bytes; the newest stays whatever its bulk. Readers get
/// pointers, so the writer never waits while they look through the items. Thread-safe.
template <class Item>
class Ring {
 public:
  using Pointer = std::shared_ptr<const Item>;

  explicit Ring(Bulk most) : most_(most) {}

  /// Returns the newest item that it has pushed out; null if none.
  Pointer add(Item item, Bulk bulk) {
    Pointer pointer = std::make_shared<const Item>(std::move(item));
    const std::lock_guard lock(mutex_);
    slots_.push_front({std::move(pointer), bulk});
    held_ = {held_.entries + bulk.entries, held_.bytes + bulk.bytes};
    Pointer gone;
    while (slots_.size() > 1 && (held_.entries > most_.entries || held_.bytes > most_.bytes)) gone = remove_oldest();
    return gone;
  }

  /// The newest first.
  std::vector<Pointer> newest(std::size_t most = SIZE_MAX) const {
    const std::lock_guard lock(mutex_);
    std::vector<Pointer> items(std::min(most, slots_.size()));
    for (std::size_t index = 0; index < items.size(); ++index) items[index] = slots_[index].item;
    return items;
  }

 private:
  struct Slot {
    Pointer item;
    Bulk bulk;
  };

  Pointer remove_oldest() {
    Slot slot = std::move(slots_.back());
    slots_.pop_back();
    held_ = {held_.entries - slot.bulk.entries, held_.bytes - slot.bulk.bytes};
    return std::move(slot.item);
  }

  const Bulk most_;
  mutable std::mutex mutex_;
  std::deque<Slot> slots_;
  Bulk held_;
};

}  // namespace freshet::journal
