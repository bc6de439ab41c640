#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/clock.h"
#include "model/change.h"

namespace freshet::follower {

/// Holds each logged commit back until other sessions can see it. A delete sent earlier would let a reader cache the
/// old row again, for good. A commit that is held does not delay later ones that are visible, but see is_full().
class Gate {
 public:
  /// As db::Database::visible().
  using Visible = std::function<std::vector<bool>(std::span<const model::TransactionId>)>;

  /// `capacity` is in bytes of the changes that are held.
  Gate(Visible visible, const Clock& clock, std::size_t capacity = std::size_t{16} << 20);

  /// Returns what is visible among `entries` and those held earlier, and holds the rest.
  std::vector<model::Entry> pass(std::vector<model::Entry> entries);

  /// While it is, pass() should be given nothing new. If that lasts for a second, the changes that are held shrink to
  /// one Change::Kind::overflow for each relation, and do so at once from then until nothing is held.
  bool is_full() const { return held_weight_ > capacity_ && !out_of_patience_; }

  /// The earliest commit that is held.
  std::optional<model::Offset> floor() const;

 private:
  void hold(model::Entry entry);
  void mind_capacity();
  void shrink_to_capacity();

  Visible visible_;
  const Clock& clock_;
  std::size_t capacity_;
  std::vector<model::Entry> held_;
  std::size_t held_weight_ = 0;
  std::optional<Instant> full_since_;
  bool out_of_patience_ = false;
};

}  // namespace freshet::follower
