#include "write_behind/ledger.h"

#include <algorithm>

namespace freshet::write_behind {

HoldSet::HoldSet(const std::vector<model::Hold>& holds) {
  for (const model::Hold& hold : holds) add(hold);
}

void HoldSet::add(const model::Hold& hold) {
  if (hold.keys.rest.empty()) {
    keys_.emplace(hold.keys.prefix, hold);
  } else {
    patterns_.emplace_back(std::set{hold.keys}, hold);
  }
}

const model::Hold* HoldSet::find(const model::BacklogEntry& entry) const {
  for (const auto& [keys, hold] : patterns_) {
    if (entry.id >= hold.first && keys.matches(entry.write.key)) return &hold;
  }
  const auto found = keys_.find(entry.write.key);
  return found != keys_.end() && entry.id >= found->second.first ? &found->second : nullptr;
}

Ledger::Ledger(const model::FlushMark& mark)
    : mark_(mark), holds_(mark.pass.holds), earlier_(mark.earlier ? HoldSet(mark.earlier->holds) : HoldSet()) {}

bool Ledger::is_revisited(const model::BacklogEntry& entry) const {
  return entry.id > mark_.pass.last && mark_.earlier && entry.id <= mark_.earlier->last;
}

bool Ledger::owes(const model::BacklogEntry& entry) const {
  if (entry.id <= mark_.pass.last) return holds_.find(entry) != nullptr;
  return !is_revisited(entry) || earlier_.find(entry) != nullptr;
}

const model::Hold* Ledger::earlier_hold(const model::BacklogEntry& entry) const {
  return is_revisited(entry) ? earlier_.find(entry) : nullptr;
}

model::FlushMark refusing(model::FlushMark mark, const model::BacklogEntry& oldest, std::string refusal) {
  mark.pass.last = std::max(mark.pass.last, oldest.id);
  for (model::Hold& hold : mark.pass.holds)
    hold.first = std::max(hold.first, {oldest.id.millis, oldest.id.sequence + 1});
  if (mark.earlier && mark.earlier->last <= mark.pass.last) mark.earlier.reset();
  mark.refusal = std::move(refusal);
  mark.refused = oldest.id;
  return mark;
}

}  // namespace freshet::write_behind
