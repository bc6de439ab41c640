#include "model/store/fill_store.h"

#include "model/guard.h"

namespace freshet::model {

Seen Seen::of(Value value, std::string guard) {
  Seen seen{.value = std::move(value), .origin = Origin::in_guard(guard)};
  const bool no_row = guard == kNoRow || seen.origin.kind == Origin::Kind::absent;
  // A value can be written, or expire, with no word to its guard.
  if (seen.value.has_value() == no_row) seen.origin = {};
  if (!no_row && !guard.starts_with(kWitnessPrefix)) seen.lease = std::move(guard);
  seen.state = seen.value || no_row ? State::cached : seen.lease.empty() ? State::empty : State::leased;
  return seen;
}

}  // namespace freshet::model
