#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "model/store/backlog.h"

namespace freshet::write_behind {

/// Holds, compiled for matching.
class HoldSet {
 public:
  HoldSet() = default;
  explicit HoldSet(const std::vector<model::Hold>& holds);

  void add(const model::Hold& hold);
  /// The widest hold that has `entry`; null if none does.
  const model::Hold* find(const model::BacklogEntry& entry) const;

 private:
  std::unordered_map<std::string, model::Hold> keys_;
  std::vector<std::pair<model::PatternSet, model::Hold>> patterns_;
};

/// Says which entries a mark leaves to be written. `mark` must outlive it.
class Ledger {
 public:
  explicit Ledger(const model::FlushMark& mark);

  /// For an entry of the mark's generation.
  bool owes(const model::BacklogEntry& entry) const;
  /// The hold of the earlier pass that has `entry`, if that pass has reached it and the present one has not.
  const model::Hold* earlier_hold(const model::BacklogEntry& entry) const;

 private:
  bool is_revisited(const model::BacklogEntry& entry) const;

  const model::FlushMark& mark_;
  HoldSet holds_;
  HoldSet earlier_;
};

/// The mark after which `oldest`, the first entry of the backlog, is a dead letter. `mark` must owe it.
model::FlushMark refusing(model::FlushMark mark, const model::BacklogEntry& oldest, std::string refusal);

}  // namespace freshet::write_behind
