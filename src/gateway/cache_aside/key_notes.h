#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/time.h"
#include "model/write_claim.h"

namespace freshet::gateway {

/// What one connection has lately done with cache-aside keys. A pool can carry a read and its write on different
/// connections, so a miss is Redis's to count. These notes add what a count cannot say, and forget when they are full.
class KeyNotes {
 public:
  void hit(std::string_view key);
  void missed(std::string_view key, std::string_view witness, Millis window);

  /// Whether it has had a hit on `key`, and no miss or write since.
  bool has_hit(std::string_view key) const;

  /// Whether it has a miss of `key` to answer.
  bool owes_answer(std::string_view key) const;

  /// For a write of `key` that has found `witness`. It counts as the answer to the connection's oldest miss.
  model::LastRead answer(std::string_view key, std::string_view witness, bool is_part);

  /// An answer has been kept, and its further parts may follow within `pause`.
  void filled(std::string_view key, std::string_view witness, Millis pause);

  /// The witness of that answer, while it lasts; otherwise empty.
  std::string filling(std::string_view key) const;

  std::unordered_multiset<std::string> being_written;

 private:
  struct Note {
    std::string witness;
    int misses = 0;     ///< Under that witness.
    int overtaken = 0;  ///< Under earlier ones.
    bool filling = false;
    Instant until;
    Instant overtaken_until;
  };

  const Note* find(std::string_view key) const;
  Note& note_for(std::uint64_t hash);
  std::uint64_t& hit_place(std::uint64_t hash);

  std::vector<std::uint64_t> hits_;  ///< Hashes, each in the place that it selects.
  std::unordered_map<std::uint64_t, Note> notes_;
};

}  // namespace freshet::gateway
