#include "reader/near/copies.h"

namespace freshet::reader {

void Copies::add(List& fetched, List& removed) {
  while (!fetched.empty()) {
    const auto copy = fetched.begin();
    remove(copy->key, removed);
    while (bytes_ + bytes_of(*copy) > most_bytes_ && !list_.empty()) evict(removed);
    by_key_.emplace(copy->key, copy);
    bytes_ += bytes_of(*copy);
    list_.splice(list_.end(), fetched, copy);
  }
}

void Copies::remove(std::string_view key, List& removed) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return;
  const List::iterator copy = found->second;
  by_key_.erase(found);
  bytes_ -= bytes_of(*copy);
  if (hand_ == copy) ++hand_;
  removed.splice(removed.end(), list_, copy);
}

void Copies::remove_all(List& removed) {
  removed.splice(removed.end(), list_);
  by_key_ = {};
  bytes_ = 0;
  hand_ = list_.end();
}

void Copies::evict(List& removed) {
  for (;; ++hand_) {
    if (hand_ == list_.end()) hand_ = list_.begin();
    if (!hand_->is_visited.exchange(false, std::memory_order_relaxed)) return remove(hand_->key, removed);
  }
}

}  // namespace freshet::reader
