#include "write_behind/batch_plan.h"

#include <algorithm>
#include <unordered_map>

#include "write_behind/ledger.h"

namespace freshet::write_behind {
namespace {

using model::BacklogEntry;

// Two passes' holds must fit in a TEXT of MySQL's.
constexpr std::size_t kRoomForKeys = 20'000;
constexpr std::size_t kRoomForRules = 28'000;

/// The most that a hold of `keys` takes in a stored mark.
std::size_t stored_size(const model::KeyPattern& keys) {
  constexpr std::size_t kOtherFields = 44;
  return 3 * (keys.prefix.size() + keys.rest.size()) + kOtherFields;
}

std::size_t stored_size(const model::Pass& pass) {
  std::size_t size = 0;
  for (const model::Hold& hold : pass.holds) size += stored_size(hold.keys);
  return size;
}

/// Leaves out each value that the next write of its key replaces. A delete can do more than remove a value, and an
/// update needs its row, so nothing is left out across one.
void coalesce(std::vector<const BacklogEntry*>& writes) {
  std::unordered_map<std::string_view, std::size_t> last_of_key(writes.size());
  for (std::size_t place = 0; place < writes.size(); ++place) {
    const model::KeyWrite& write = writes[place]->write;
    const auto [last, is_first] = last_of_key.try_emplace(write.key, place);
    if (!is_first && write.value && writes[last->second]->write.value) writes[last->second] = nullptr;
    last->second = place;
  }
  std::erase(writes, nullptr);
}

class BatchPlanner {
 public:
  BatchPlanner(const model::FlushMark& mark, const Setbacks& setbacks, const FootprintOf& footprint_of)
      : mark_(mark), setbacks_(setbacks), footprint_of_(footprint_of), ledger_(mark), held_(mark.pass.holds) {
    plan_.next = {mark.generation, mark.pass, mark.earlier};
    footprints_.reserve(mark.pass.holds.size());
    for (const model::Hold& hold : mark.pass.holds) footprints_.push_back(footprint_of(hold.keys));
  }

  void take(const BacklogEntry& entry) {
    if (ledger_.owes(entry)) {
      const model::Hold* hold = held_.find(entry);
      if (hold == nullptr && !hold_if_needed(entry)) plan_.writes.push_back(&entry);
      if (hold != nullptr && !entry.write.value)
        std::ranges::find(holds(), hold->keys, &model::Hold::keys)->deletes = true;
    }
    plan_.next.pass.last = entry.id;
  }

  BatchPlan finish(bool is_last) && {
    model::FlushMark& next = plan_.next;
    if (next.earlier && (is_last || next.earlier->last <= next.pass.last)) {
      next.pass.last = std::max(next.pass.last, next.earlier->last);
      next.earlier.reset();
    }
    coalesce(plan_.writes);
    return std::move(plan_);
  }

 private:
  std::vector<model::Hold>& holds() { return plan_.next.pass.holds; }

  bool is_behind_a_hold(const Footprint& footprint, bool deletes) {
    for (std::size_t place = 0; place < footprints_.size(); ++place) {
      const Footprint& held = footprints_[place];
      if (footprint.must_follow(held, holds()[place].is_blocked) || (deletes && held.refers_to(footprint)) ||
          (holds()[place].deletes && footprint.refers_to(held)))
        return true;
    }
    return false;
  }

  bool hold_if_needed(const BacklogEntry& entry) {
    if (footprints_.empty() && setbacks_.keys.empty() && setbacks_.rules.empty()) return false;
    const Footprint footprint = footprint_of_({entry.write.key});
    const auto failed = setbacks_.keys.find(entry.write.key);
    const bool has_failed = failed != setbacks_.keys.end();
    const bool is_given_up = !has_failed && setbacks_.rules.contains(footprint.rule);
    if (!has_failed && !is_given_up && !is_behind_a_hold(footprint, !entry.write.value)) return false;

    const model::Hold hold{scope_for(entry, footprint, is_given_up), entry.id,
                           has_failed ? failed->second : is_given_up, !entry.write.value};
    holds().push_back(hold);
    held_.add(hold);
    footprints_.push_back(footprint_of_(hold.keys));
    return true;
  }

  model::KeyPattern scope_for(const BacklogEntry& entry, const Footprint& footprint, bool whole_rule) const {
    model::KeyPattern key{entry.write.key};
    const std::size_t taken = stored_size(plan_.next.pass);
    // A hold that is wider than the earlier one would owe again what has been written, should Redis bring that back.
    if (const model::Hold* earlier = ledger_.earlier_hold(entry)) {
      const bool has_room = taken + stored_size(*mark_.earlier) + stored_size(key) <= kRoomForKeys;
      return has_room && !whole_rule ? key : earlier->keys;
    }
    const bool has_pattern = !footprint.rule_keys.rest.empty();
    if ((!whole_rule || !has_pattern) && taken + stored_size(key) <= kRoomForKeys) return key;
    if (has_pattern && taken + stored_size(footprint.rule_keys) <= kRoomForRules) return footprint.rule_keys;
    return {"", std::string(model::kAnything)};
  }

  const model::FlushMark& mark_;
  const Setbacks& setbacks_;
  const FootprintOf& footprint_of_;
  Ledger ledger_;
  HoldSet held_;
  std::vector<Footprint> footprints_;  ///< One for each of holds().
  BatchPlan plan_;
};

}  // namespace

BatchPlan plan_batch(const model::FlushMark& mark, std::span<const BacklogEntry> entries, bool is_last,
                     const Setbacks& setbacks, const FootprintOf& footprint_of) {
  BatchPlanner planner(mark, setbacks, footprint_of);
  for (const BacklogEntry& entry : entries) planner.take(entry);
  return std::move(planner).finish(is_last);
}

}  // namespace freshet::write_behind
