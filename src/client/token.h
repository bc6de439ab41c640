#pragma once

#include <fmt/core.h>
#include <freshet/freshness.h>

#include <optional>

#include "base/text.h"
#include "model/position.h"

namespace freshet::client {

// A token is "v1-ERA-OFFSET", both in sixteen hex digits. Applications store tokens, so later releases must read it.

inline std::optional<model::Position> read_token(std::string_view text) {
  if (text.size() != 36 || !text.starts_with("v1-") || text[19] != '-') return std::nullopt;
  const std::string_view era = text.substr(3, 16);
  const auto offset = parse_integer<model::Offset>(text.substr(20), 16);
  if (!offset || !parse_integer<std::uint64_t>(era, 16)) return std::nullopt;
  return model::Position{std::string(era), *offset};
}

inline model::Position from_token(const Position& position) {
  return read_token(position.text()).value();
}

inline std::string token_text(const model::Position& position) {
  return fmt::format("v1-{}-{:016x}", position.era, position.offset);
}

inline Position to_token(const model::Position& position) {
  return Position::parse(token_text(position));
}

}  // namespace freshet::client
