#include "model/slots.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"

namespace freshet::model {

std::string encode_slots(const SlotSet& slots) {
  std::string text;
  for (std::size_t slot = 0; slot < kSlots; ++slot) {
    if (!slots[slot]) continue;
    const std::size_t first = slot;
    while (slot + 1 < kSlots && slots[slot + 1]) ++slot;
    if (!text.empty()) text += ',';
    text += first == slot ? std::to_string(slot) : fmt::format("{}-{}", first, slot);
  }
  return text;
}

SlotSet decode_slots(std::string_view text) {
  SlotSet slots;
  if (text.empty()) return slots;
  for (const std::string_view range : split(text, ',')) {
    const std::size_t dash = range.find('-');
    const auto first = parse_integer<std::size_t>(range.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : parse_integer<std::size_t>(range.substr(dash + 1));
    if (!first || !last || *first > *last || *last >= kSlots) {
      throw FormatError(fmt::format("{} is not a range of slots", quoted(range)));
    }
    for (std::size_t slot = *first; slot <= *last; ++slot) slots.set(slot);
  }
  return slots;
}

std::optional<std::uint16_t> home_slot(const SlotSet& slots) {
  // Resharding moves runs of slots, so the lowest or the highest would change with nearly every move. The first in a
  // scattered order seldom does. The stride is odd, and so comes to every slot.
  constexpr std::size_t kStride = 10'125;
  for (std::size_t turn = 1; turn <= kSlots; ++turn) {
    if (const std::size_t slot = turn * kStride % kSlots; slots[slot]) return static_cast<std::uint16_t>(slot);
  }
  return std::nullopt;
}

}  // namespace freshet::model
