#include "gateway/commands/key_specs.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"
#include "redis/store/commands.h"

namespace freshet::gateway {
namespace {

bool lists(const redis::Reply& words, std::string_view word) {
  return std::ranges::find(words.elements, word, &redis::Reply::text) != words.elements.end();
}

int spec_number(const redis::Reply& part, std::string_view name) {
  return static_cast<int>(redis::field(redis::field(part, "spec"), name).integer);
}

KeySpec spec_from(const redis::Reply& described) {
  const redis::Reply& flags = redis::field(described, "flags");
  const redis::Reply& search = redis::field(described, "begin_search");
  const redis::Reply& run = redis::field(described, "find_keys");
  const std::string& search_type = redis::field(search, "type").text;
  const std::string& run_type = redis::field(run, "type").text;
  const bool by_keyword = search_type == "keyword";
  const int begin = spec_number(search, by_keyword ? "startfrom" : "index");

  KeySpec spec{.written = !lists(flags, "not_key") && (!lists(flags, "RO") || lists(flags, "variable_flags"))};
  const bool understood = (by_keyword || search_type == "index") && (run_type == "range" || run_type == "keynum");
  if (!understood || begin < 1 || lists(flags, "incomplete")) return spec;
  spec.begin = begin;
  spec.keyword = upper_case(redis::field(redis::field(search, "spec"), "keyword").text);
  spec.counted = run_type == "keynum";
  spec.count_at = spec_number(run, "keynumidx");
  spec.first = spec_number(run, "firstkey");
  spec.last = spec_number(run, "lastkey");
  spec.share = std::max(spec_number(run, "limit"), 1);
  spec.step = std::max(spec_number(run, "keystep"), 1);
  return spec;
}

/// For the commands whose specs Redis marks as unknown or incomplete, or that can take an operand for a keyword.
std::optional<std::vector<KeySpec>> known_specs(std::string_view name) {
  const KeySpec source{.written = false, .last = 0};
  if (name == "SORT") return std::vector{source, KeySpec{.begin = 2, .keyword = "STORE", .last = 0}};
  if (name == "SORT_RO") return std::vector{source};
  if (name == "MIGRATE") return std::vector{KeySpec{.begin = 3, .last = 0}, KeySpec{.begin = 6, .keyword = "KEYS"}};
  if (name == "XREADGROUP") return std::vector{KeySpec{.keyword = "STREAMS", .share = 2}};
  return std::nullopt;
}

/// Redis reads an option only up to a NUL.
std::string option_at(const redis::Request& request, std::ptrdiff_t place) {
  constexpr std::size_t kLongestKeyword = 64;
  const std::string_view word = std::string_view(request[static_cast<std::size_t>(place)]).substr(0, kLongestKeyword);
  return upper_case(word.substr(0, word.find('\0')));
}

/// How many of the arguments after an option are any text at all, which could be taken for a keyword.
int operands_of(std::string_view command, std::string_view option) {
  struct Known {
    std::string_view command;  ///< The start of its name.
    std::string_view option;
    int operands;
  };
  constexpr std::array<Known, 8> kKnown{{{"SORT", "BY", 1},
                                         {"SORT", "GET", 1},
                                         {"SORT", "STORE", 1},
                                         {"GEORADIUS", "STORE", 1},
                                         {"GEORADIUS", "STOREDIST", 1},
                                         {"MIGRATE", "AUTH", 1},
                                         {"MIGRATE", "AUTH2", 2},
                                         {"XREADGROUP", "GROUP", 2}}};
  for (const Known& known : kKnown) {
    if (command.starts_with(known.command) && option == known.option) return known.operands;
  }
  return 0;
}

void add_run(const KeySpec& spec, const redis::Request& request, std::ptrdiff_t begin,
             std::vector<std::size_t>& places) {
  const std::ptrdiff_t size = std::ssize(request);
  std::ptrdiff_t last = spec.last >= 0 ? begin + spec.last : begin + (size - begin) / spec.share + spec.last;
  if (spec.counted) {
    const std::ptrdiff_t count_at = begin + spec.count_at;
    if (count_at < 1 || count_at >= size) return;
    const std::ptrdiff_t count = parse_integer<int>(request[static_cast<std::size_t>(count_at)]).value_or(0);
    begin += spec.first;
    last = begin + (count - 1) * spec.step;
  }
  for (std::ptrdiff_t at = begin; at > 0 && at <= last && at < size; at += spec.step) {
    places.push_back(static_cast<std::size_t>(at));
  }
}

void add_runs_after_keyword(const KeySpec& spec, const redis::Request& request, std::vector<std::size_t>& places) {
  const std::string command = option_at(request, 0);
  for (std::ptrdiff_t at = spec.begin; at + 1 < std::ssize(request); ++at) {
    const std::string option = option_at(request, at);
    if (option == spec.keyword) {
      // MIGRATE has its keys either here or in a fixed place, which is then left empty.
      if (command == "MIGRATE") places.clear();
      add_run(spec, request, at + 1, places);
      // An option such as STORE can be given again.
      if (spec.counted || spec.last < 0) return;
    }
    at += operands_of(command, option);
  }
}

}  // namespace

bool has_flag(const redis::Reply& entry, std::string_view flag) {
  return lists(redis::element(entry, 2), flag);
}

std::vector<KeySpec> key_specs_of(std::string_view name, const redis::Reply& entry) {
  constexpr std::size_t kSpecs = 8;
  if (auto known = known_specs(name)) return *std::move(known);
  std::vector<KeySpec> specs;
  if (entry.elements.size() > kSpecs) {
    for (const redis::Reply& described : entry.elements[kSpecs].elements) specs.push_back(spec_from(described));
  }
  const auto number = [&](std::size_t place) { return static_cast<int>(redis::element(entry, place).integer); };
  if (specs.empty() && number(3) > 0) {
    const int last = number(4) < 0 ? number(4) : std::max(number(4) - number(3), 0);
    specs.push_back({.begin = number(3), .last = last, .step = std::max(number(5), 1)});
  }
  // A module can find its keys by code of its own, and describe only some.
  const bool moves =
      std::ranges::any_of(specs, [](const KeySpec& spec) { return spec.counted || !spec.keyword.empty(); });
  if (has_flag(entry, "movablekeys") && (!moves || has_flag(entry, "module"))) return {KeySpec()};
  if (has_flag(entry, "write") && std::ranges::none_of(specs, &KeySpec::written)) {
    for (KeySpec& spec : specs) spec.written = true;
  }
  return specs;
}

std::vector<std::size_t> find_keys(const std::vector<KeySpec>& specs, const redis::Request& request,
                                   bool only_written) {
  std::vector<std::size_t> places;
  for (const KeySpec& spec : specs) {
    if (only_written && !spec.written) continue;
    spec.keyword.empty() ? add_run(spec, request, spec.begin, places) : add_runs_after_keyword(spec, request, places);
  }
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());
  return places;
}

}  // namespace freshet::gateway
