#pragma once

#include <optional>
#include <vector>

#include "protocol/change.h"
#include "protocol/database.h"

namespace freshet::protocol {

/// Holds each logged commit back until other sessions can see it. A delete sent earlier would let a reader cache the
/// old row again, for good. A commit that is held does not delay later ones that are visible.
class Gate {
 public:
  /// Past `capacity` bytes, the changes that are held shrink to one Change::Kind::overflow for each relation.
  explicit Gate(Database& database, std::size_t capacity = std::size_t{16} << 20);

  /// Returns what is visible among `entries` and those held earlier, and holds the rest.
  std::vector<Entry> pass(std::vector<Entry> entries);

  /// The earliest commit that is held.
  std::optional<Offset> floor() const;

 private:
  void hold(Entry entry);
  void shrink_to_capacity();

  Database& database_;
  std::size_t capacity_;
  std::vector<Entry> held_;
  std::size_t held_weight_ = 0;  ///< At least the true weight.
};

}  // namespace freshet::protocol
