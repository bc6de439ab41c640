#pragma once

#include <algorithm>

#include "base/clock.h"
#include "model/store/fill_store.h"

namespace freshet::reader {

/// Blocks until `awaited` may have happened, or until `deadline`. The caller then looks again.
inline void wait_for(const model::Awaited& awaited, model::FillStore& store, const Clock& clock, Instant deadline) {
  // For a Redis that will not track keys.
  constexpr Duration kPollEvery = Millis(1);
  if (!store.await(awaited, deadline - clock.now())) clock.sleep(kPollEvery);
}

}  // namespace freshet::reader
