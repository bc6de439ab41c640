#include "base/memory_budget.h"

#include <fmt/core.h>

#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace freshet {

bool MemoryCharge::set(std::size_t bytes) {
  constexpr std::size_t kPage = 4096;
  const std::size_t before = std::exchange(bytes_, bytes / kPage * kPage);
  if (budget_ == nullptr || bytes_ == before) return false;
  budget_->used_ += bytes_ - before;
  return bytes_ > before;
}

void MemoryCharge::require(std::size_t bytes) {
  // There are few such holders, so this much each does not matter.
  constexpr std::size_t kAlwaysGranted = std::size_t{256} << 10U;
  const std::size_t before = bytes_;
  if (!set(bytes) || bytes <= kAlwaysGranted) return;
  const std::size_t largest = budget_->largest_;
  if (budget_->used_ <= budget_->limit_ + (largest > bytes ? largest : 0)) return;
  set(before);
  throw TooLarge(fmt::format("the gateway's max_memory of {} has no room for so large a value now",
                             format_bytes(budget_->limit_)));
}

}  // namespace freshet
