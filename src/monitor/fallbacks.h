#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "model/store/index_report.h"

namespace freshet::monitor {

/// By model::Fallback::Cause, from 1. They are the values of a metric's label, so they do not change.
inline constexpr auto kFallbackNames =
    std::to_array<std::string_view>({"building", "turned_off", "untracked", "over_memory", "merged", "parents"});
static_assert(kFallbackNames.size() == static_cast<std::size_t>(model::Fallback::kLastCause));

inline std::string_view name_of(model::Fallback::Cause cause) {
  return kFallbackNames.at(static_cast<std::size_t>(cause) - 1);
}

/// `"item:{id}" and 2 other rules`.
std::string name_rules(std::string_view first, std::uint64_t count);

/// Each has its fix. A first build, and an index that has been turned off, are no problems.
std::vector<std::string> fallback_problems(const model::IndexReport& report);

/// One line for people; empty if no rule needs the index.
std::string describe_index(const model::IndexReport& report);

}  // namespace freshet::monitor
