#pragma once

#include <algorithm>
#include <optional>

#include "model/position.h"

namespace freshet::postgres {

/// Each reader of a slot decodes from `restart`, and gives the commits from `confirmed` on.
struct SlotPlaces {
  model::Offset restart = 0;
  model::Offset confirmed = 0;
};

// The server puts all that one call gives in a temporary file first. These bound the call, in bytes of log.
inline constexpr std::uint64_t kSmallestChunk = std::uint64_t{8} << 20U;
inline constexpr std::uint64_t kLargestChunk = std::uint64_t{256} << 20U;
inline constexpr std::uint64_t kMostDecodedInACall = std::uint64_t{1} << 30U;
inline constexpr std::uint64_t kLeastBacklog = std::uint64_t{8} << 20U;

/// Where the next call should stop. The chunks grow with what each has to decode again, which keeps the total linear.
/// Nothing if an old transaction holds `restart` too far back for that.
inline std::optional<model::Offset> next_stop(const SlotPlaces& slot, model::Offset from, model::Offset end) {
  constexpr std::uint64_t kGrowth = 3;
  const model::Offset position = std::max(from, slot.confirmed);
  const std::uint64_t chunk = std::clamp(kGrowth * (position - slot.restart), kSmallestChunk, kLargestChunk);
  const model::Offset stop = std::min(end, position + chunk);
  return stop - slot.restart <= kMostDecodedInACall ? std::optional(stop) : std::nullopt;
}

/// Whether the log from `from` to `end` comes sooner by SQL than by going on with a stream that has got to `from`.
inline bool pays_to_catch_up(const SlotPlaces& slot, model::Offset from, model::Offset end) {
  if (from < slot.confirmed || end < from + kLeastBacklog || !next_stop(slot, from, end)) return false;
  // About what it costs to get back to `from`, in bytes that could be streamed meanwhile.
  return end - from >= (slot.confirmed - slot.restart) / 4 + (from - slot.confirmed) / 2;
}

}  // namespace freshet::postgres
