#include "rules/formats/json_path.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace freshet::rules {

std::vector<std::string> parse_json_path(std::string_view text) {
  if (text == "$") return {};
  const std::vector<std::string_view> steps = split(text.substr(text.starts_with("$.") ? 2 : 0), '.');
  const auto is_unsound = [](std::string_view step) {
    return step.empty() || step.starts_with('/') || step.ends_with(']');
  };
  if (steps.empty() || std::ranges::any_of(steps, is_unsound)) {
    throw ConfigError(
        fmt::format("{} is not a path. Put dots between fields and indexes, as in data.items.0.", quoted(text)));
  }
  return {steps.begin(), steps.end()};
}

}  // namespace freshet::rules
