#include "lab/races/timeline.h"

#include <fmt/core.h>

#include <array>

namespace freshet::lab {

std::string_view name_of(Outcome outcome) {
  constexpr std::array<std::string_view, 5> kNames{"fresh", "stale-briefly", "stale-until-ttl", "write-lost",
                                                   "not-applicable"};
  return kNames.at(static_cast<std::size_t>(outcome));
}

std::string_view meaning_of(Outcome outcome) {
  constexpr std::array<std::string_view, 5> kMeanings{
      "No read was older than an acknowledged commit.",
      "A read was older than an acknowledged commit, but none once all was quiet.",
      "A read was still old once all was quiet.", "An acknowledged write never reached SQL.",
      "It was skipped on these servers."};
  return kMeanings.at(static_cast<std::size_t>(outcome));
}

std::string Holdings::redis_text() const {
  const std::string value = cached ? std::to_string(*cached) : "-";
  return pending ? fmt::format("{}, queued {}", value, *pending) : value;
}

}  // namespace freshet::lab
