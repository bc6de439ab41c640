#include "redis/client/routing.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"
#include "model/guard.h"

namespace freshet::redis {
namespace {

std::size_t take_header(std::string_view& bytes) {
  const std::size_t end = bytes.find('\r');
  const std::size_t number = parse_integer<std::size_t>(bytes.substr(1, end - 1)).value();
  bytes.remove_prefix(end + 2);
  return number;
}

void take_arguments(std::string_view& bytes, std::vector<std::string_view>& arguments) {
  arguments.resize(take_header(bytes));
  for (std::string_view& argument : arguments) {
    const std::size_t size = take_header(bytes);
    argument = bytes.substr(0, size);
    bytes.remove_prefix(size + 2);
  }
}

std::optional<std::string_view> first_key(const std::vector<std::string_view>& arguments) {
  constexpr std::array<std::string_view, 4> kKeyless{"ACL", "INFO", "PING", "WAIT"};
  if (arguments.size() < 2 || std::ranges::find(kKeyless, arguments[0]) != kKeyless.end()) return std::nullopt;
  if (arguments[0] != "EVAL") return arguments[1];
  return arguments[2] == "0" ? std::nullopt : std::optional(arguments[3]);
}

}  // namespace

std::vector<std::string_view> RoutedCommand::arguments() const {
  std::vector<std::string_view> all;
  std::string_view rest = bytes;
  take_arguments(rest, all);
  return all;
}

std::vector<RoutedCommand> route_commands(const Pipeline& pipeline) {
  std::vector<RoutedCommand> commands;
  commands.reserve(pipeline.commands());
  std::vector<std::string_view> arguments;
  std::optional<std::uint16_t> slot;
  for (std::string_view rest = pipeline.bytes(); !rest.empty();) {
    const std::string_view from = rest;
    take_arguments(rest, arguments);
    if (const std::optional<std::string_view> key = first_key(arguments)) {
      const bool is_first = !slot;
      slot = model::key_slot(*key);
      for (std::size_t earlier = 0; is_first && earlier < commands.size(); ++earlier) commands[earlier].slot = *slot;
    }
    commands.push_back({from.substr(0, from.size() - rest.size()), slot.value_or(0)});
  }
  return commands;
}

}  // namespace freshet::redis
