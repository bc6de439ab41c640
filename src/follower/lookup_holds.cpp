#include "follower/lookup_holds.h"

#include <algorithm>

namespace freshet::follower {

void LookupHolds::add(model::Offset floor, model::Offset barrier) {
  latest_barrier_ = barrier;
  if (!holds_.empty() && holds_.back().barrier == barrier && holds_.back().round == 1) return;
  holds_.push_back({.floor = floor, .barrier = barrier});
}

model::Offset LookupHolds::limit(model::Offset handled) {
  for (Hold& hold : holds_) {
    if (hold.barrier > handled || hold.round >= depth_) continue;
    hold.barrier = latest_barrier_;
    ++hold.round;
  }
  std::erase_if(holds_, [handled](const Hold& hold) { return hold.barrier <= handled; });
  return holds_.empty() ? handled : std::min(handled, holds_.front().floor);
}

}  // namespace freshet::follower
