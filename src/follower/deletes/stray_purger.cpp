#include "follower/deletes/stray_purger.h"

#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "model/shape.h"

namespace freshet::follower {

bool StrayPurger::step(const rules::Mapper& mapper) {
  if (strays_ == nullptr) return false;
  note_absences();
  if (!sweeper_.due() && !begin(mapper)) return false;
  sweeper_.step();
  if (sweeper_.due()) return false;
  strays_->end_purge();
  return true;
}

void StrayPurger::note_absences() {
  const std::map<std::string, std::string> known = std::exchange(absences_, strays_->absences());
  for (const auto& [address, failure] : absences_) {
    if (!known.contains(address))
      log::warning("going on without a shard, which will be replayed or purged once it is back: {}", failure);
  }
}

bool StrayPurger::begin(const rules::Mapper& mapper) {
  if (clock_.now() < next_purge_) return false;
  // Resharding brings slots one by one, and a purge scans the whole shard for them.
  next_purge_ = clock_.now() + Millis(200);
  const std::size_t slots = strays_->begin_purge();
  if (slots == 0) return false;

  log::info("purging {} that no watermark speaks for: the owner has changed, or has lost its data",
            counted(slots, "slot"));
  std::set<model::Purge> purges;
  for (std::size_t rule = 0; rule < rules_.size(); ++rule)
    purges.insert({rules_[rule].key.text(), mapper.pattern(rule)});
  for (const model::Purge& purge : purges) sweeper_.purge(purge);
  if (has_stamps_) sweeper_.purge({"stamps", model::all_stamps()});
  if (observer_ != nullptr && !purges.empty()) {
    observer_->purging(
        {Cause::slots_moved, "some slots changed owner, or their shard lost its data; only keys in those slots went"},
        purges);
  }
  return true;
}

}  // namespace freshet::follower
