#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/guard.h"

namespace freshet::model {

/// Slots of a Redis Cluster.
using SlotSet = std::bitset<kSlots>;

/// "0-5460,6000"; empty for none.
std::string encode_slots(const SlotSet& slots);

/// Throws FormatError.
SlotSet decode_slots(std::string_view text);

/// The slot in which a shard with `slots` keeps its watermark; nothing if it has none. Readers and the follower work it
/// out apart, so it is a stored format.
std::optional<std::uint16_t> home_slot(const SlotSet& slots);

}  // namespace freshet::model
