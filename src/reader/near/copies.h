#pragma once

#include <atomic>
#include <boost/unordered/unordered_flat_map.hpp>
#include <list>
#include <memory>
#include <string>

#include "model/store/fill_store.h"

namespace freshet::reader {

struct NearSource;

/// What a key held when it was fetched. What every hit reads comes first.
struct Copy {
  std::string key;
  model::Value value;
  Instant expires;
  std::shared_ptr<const NearSource> source;
  std::uint64_t generation = 0;  ///< Of the NearCache.
  bool is_hash = false;

  // These three change while others read.
  mutable std::atomic<bool> is_forgotten = false;
  mutable std::atomic<bool> is_visited = false;
  mutable std::atomic<std::uint64_t> coverage = 0;  ///< See NearSource::coverage_of().

  model::Origin origin;
};

/// Copies by their keys, within a number of bytes. It evicts by SIEVE (Zhang and others, NSDI 2024), in which a hit
/// only sets a bit. Several threads may find() at once.
class Copies {
 public:
  using List = std::list<Copy>;

  explicit Copies(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  /// What a copy takes, with its part of the table and the allocator's own.
  static std::size_t bytes_for(std::size_t key, std::size_t value) { return kOverhead + key + value; }

  /// Null if there is none.
  const Copy* find(std::string_view key) const {
    const auto found = by_key_.find(key);
    return found == by_key_.end() ? nullptr : &*found->second;
  }

  // What these remove goes to `removed`, so that the caller can free it when it holds no lock.

  /// Takes all of `fetched`, none of which may be larger than the bound.
  void add(List& fetched, List& removed);
  void remove(std::string_view key, List& removed);
  void remove_all(List& removed);

  bool has_room_for(std::size_t bytes) const { return bytes_ + bytes <= most_bytes_; }
  std::size_t size() const { return by_key_.size(); }
  std::size_t bytes() const { return bytes_; }

 private:
  static constexpr std::size_t kOverhead = 352;

  static std::size_t bytes_of(const Copy& copy) {
    return bytes_for(copy.key.capacity(), copy.value ? copy.value->capacity() : 0);
  }
  void evict(List& removed);

  std::size_t most_bytes_;
  std::size_t bytes_ = 0;
  List list_;  ///< The oldest first.
  List::iterator hand_ = list_.end();
  boost::unordered_flat_map<std::string_view, List::iterator, std::hash<std::string_view>> by_key_;
};

}  // namespace freshet::reader
