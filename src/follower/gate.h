#pragma once

#include <optional>
#include <vector>

#include "db/database.h"
#include "model/change.h"

namespace freshet::follower {

/// Holds each logged commit back until other sessions can see it. A delete sent earlier would let a reader cache the
/// old row again, for good. A commit that is held does not delay later ones that are visible.
class Gate {
 public:
  /// Past `capacity` bytes, the changes that are held shrink to one Change::Kind::overflow for each relation.
  explicit Gate(db::Database& database, std::size_t capacity = std::size_t{16} << 20);

  /// Returns what is visible among `entries` and those held earlier, and holds the rest.
  std::vector<model::Entry> pass(std::vector<model::Entry> entries);

  /// The earliest commit that is held.
  std::optional<model::Offset> floor() const;

 private:
  void hold(model::Entry entry);
  void shrink_to_capacity();

  db::Database& database_;
  std::size_t capacity_;
  std::vector<model::Entry> held_;
  std::size_t held_weight_ = 0;  ///< At least the true weight.
};

}  // namespace freshet::follower
