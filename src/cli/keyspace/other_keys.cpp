#include "cli/keyspace/other_keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/keyspace/key_words.h"

namespace freshet::cli {
namespace {

struct FrameworkKeys {
  std::string_view start;
  std::string_view about;
};

constexpr FrameworkKeys kFrameworkKeys[] = {
    {"django.contrib.sessions.", "Django's sessions"},
    {"views.decorators.cache.", "Django's cache_page, whose keys are hashes. See docs/frameworks.md"},
    {"template.cache.", "Django's fragments, whose keys are hashes. See docs/frameworks.md"},
    {"views/", "Rails's fragments, whose keys change with their records"}};

struct Beginning {
  std::string text;
  std::string about;  ///< Empty if nothing is known of it.
};

Beginning beginning_of(const KeyFrame& frame) {
  const std::string& front = frame.first_literal();
  for (const FrameworkKeys& known : kFrameworkKeys) {
    // It may be after Rails's namespace.
    const std::size_t at = front.find(known.start);
    if (at == 0 || (at != front.npos && front[at - 1] == ':'))
      return {frame.prefix + front.substr(0, at + known.start.size()), std::string(known.about)};
  }
  const auto segment_end = [&front](std::size_t from) {
    return std::min(front.find_first_of(":/|", from), front.size() - 1) + 1;
  };
  // The first may be a namespace.
  const std::string start = front.substr(0, segment_end(segment_end(0)));
  for (std::size_t end = 0; end < start.size();) {
    end = std::min(start.find_first_of(":/|_-.", end + 1), start.size() - 1) + 1;
    if (const std::string_view state = state_named_in(start.substr(0, end)); !state.empty())
      return {frame.prefix + start.substr(0, end), fmt::format("they may hold {}", state)};
  }
  return {frame.prefix + front.substr(0, segment_end(0))};
}

}  // namespace

bool is_made_by_framework(const KeyFrame& frame) {
  return std::ranges::count(kFrameworkKeys, beginning_of(frame).about, &FrameworkKeys::about) > 0;
}

std::string list_other_keys(const std::vector<const KeyFamily*>& families) {
  constexpr std::size_t kMostLines = 20;
  struct Line {
    std::size_t keys = 0;
    Beginning beginning;
  };
  std::map<std::string, Line> by_text;
  for (const KeyFamily* family : families) {
    const Beginning beginning = beginning_of(family->frame);
    Line& line = by_text[beginning.text];
    line = {line.keys + family->members.size(), beginning};
  }
  std::vector<Line> lines;
  std::size_t unlisted = 0;
  for (const auto& [text, line] : by_text) {
    const bool is_shown = !text.empty() && (line.keys > 1 || !line.beginning.about.empty());
    if (is_shown) lines.push_back(line);
    unlisted += line.keys;
  }
  std::ranges::sort(lines, std::greater(), [](const Line& line) { return std::tie(line.keys, line.beginning.text); });
  lines.resize(std::min(lines.size(), kMostLines));
  std::string text;
  for (const auto& [keys, beginning] : lines) {
    text += fmt::format("{:>7}  {}*  ({})\n", keys, beginning.text,
                        beginning.about.empty() ? "they could not be tied to a table" : beginning.about);
    unlisted -= keys;
  }
  return unlisted == 0 ? text : text + fmt::format("{:>7}  of other kinds\n", unlisted);
}

}  // namespace freshet::cli
