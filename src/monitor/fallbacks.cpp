#include "monitor/fallbacks.h"

#include <fmt/core.h>

#include "base/text.h"

namespace freshet::monitor {
namespace {

using Fallen = model::Fallback::Cause;

std::string rules_in(const model::Fallback& fallback) {
  return name_rules(fallback.first, fallback.rules);
}

}  // namespace

std::string name_rules(std::string_view first, std::uint64_t count) {
  return count <= 1 ? quoted(first) : fmt::format("{} and {}", quoted(first), counted(count - 1, "other rule"));
}

std::vector<std::string> fallback_problems(const model::IndexReport& report) {
  std::vector<std::string> problems;
  for (const auto& [cause, fallback] : report.fallbacks) {
    const std::string rules = rules_in(fallback);
    if (cause == Fallen::untracked) {
      problems.push_back(fmt::format(
          "the keys of {} go by slow sweeps, since the follower cannot track keys in Redis. Its log says why.", rules));
    } else if (cause == Fallen::over_memory) {
      problems.push_back(
          fmt::format("the keys of {} go by slow sweeps, since they are too many for the index. Raise `index_memory` "
                      "under [redis].",
                      rules));
    } else if (cause == Fallen::merged) {
      problems.push_back(
          fmt::format("within the last minute all keys of {} went, since too many changes waited for a sweep or for "
                      "`delete_again`. If it goes on, see the follower's log and run `freshet check`.",
                      rules));
    } else if (cause == Fallen::parents) {
      problems.push_back(
          fmt::format("new keys of {} go with any cascade, since their parent rows cannot be looked up. The follower's "
                      "log says why.",
                      rules));
    }
  }
  return problems;
}

std::string describe_index(const model::IndexReport& report) {
  std::vector<std::string> parts;
  if (report.rules > 0) {
    parts.push_back(fmt::format("{} of {}, {}", counted(report.keys, "key"), counted(report.rules, "rule"),
                                format_bytes(report.bytes)));
  }
  if (report.unresolved > 0) parts.push_back("looking up the parents of " + counted(report.unresolved, "key"));
  for (const auto& [cause, fallback] : report.fallbacks) {
    if (cause == Fallen::building) parts.push_back("being built for " + rules_in(fallback));
    if (cause == Fallen::turned_off) parts.push_back("turned off, so sweeps serve " + rules_in(fallback));
    if (cause == Fallen::untracked || cause == Fallen::over_memory) parts.push_back("none for " + rules_in(fallback));
  }
  return join(parts, "; ");
}

}  // namespace freshet::monitor
