#pragma once

#include <cstdint>

#include "base/clock.h"
#include "follower/deletes/sweeper.h"
#include "follower/observer.h"
#include "model/store/store.h"
#include "rules/mapping/mapper.h"

namespace freshet::follower {

/// Purges every rule's keys, and the stamps, in a cluster's stray slots, beside the follower's other work. See
/// model::StraySlots.
class StrayPurger {
 public:
  /// `observer` may be null.
  StrayPurger(const rules::Rules& rules, bool has_stamps, model::Store& store, const Clock& clock, std::uint32_t rate,
              Observer* observer)
      : rules_(rules),
        has_stamps_(has_stamps),
        strays_(store.strays()),
        clock_(clock),
        observer_(observer),
        sweeper_(store, clock, rate, strays_) {}

  /// Does one page, if one is due. Returns whether that ended a purge.
  bool step(const rules::Mapper& mapper);

  /// It must be stepped now and then before this too, to look for strays.
  Instant due() const { return sweeper_.due().value_or(Instant::max()); }

  const Sweeper& sweeper() const { return sweeper_; }

  bool lacks_shards() const { return strays_ != nullptr && !strays_->absences().empty(); }

 private:
  void note_absences();
  bool begin(const rules::Mapper& mapper);

  const rules::Rules& rules_;
  bool has_stamps_;
  model::StraySlots* strays_;
  const Clock& clock_;
  Observer* observer_;
  Sweeper sweeper_;
  Instant next_purge_{};
  std::map<std::string, std::string> absences_;
};

}  // namespace freshet::follower
