#include "gateway/commands/levels.h"

#include <fmt/core.h>

#include "client/token.h"
#include "gateway/commands/replies.h"

namespace freshet::gateway {

std::string level_problem(std::span<const std::string> words) {
  const std::string word = upper_case(words[0]);
  const std::size_t size = word == "WITHIN" || word == "AFTER" ? 2 : 1;
  if (words.size() > size && read_level(words.first(size)))
    return fmt::format("{} is not expected after the level", quoted(words[size]));
  if (size == 1) return fmt::format("{} is no level. Write {}", quoted(words[0]), kLevelWords);
  return fmt::format("{} takes {}{}", word,
                     word == "AFTER" ? "a reply to FRESHET.POSITION" : "milliseconds with no unit, such as 1000",
                     words.size() == 1 ? "" : ", and not " + quoted(words[1]));
}

std::optional<model::Level> read_level(std::span<const std::string> words) {
  using Kind = model::Level::Kind;
  const std::string word = words.empty() ? "" : upper_case(words[0]);
  if (words.size() == 1 && word == "EVENTUAL") return model::Level{Kind::eventual};
  if (words.size() == 1 && word == "LATEST") return model::Level{Kind::latest};
  if (words.size() != 2) return std::nullopt;
  if (const auto age = parse_integer<std::uint32_t>(words[1]); age && word == "WITHIN")
    return model::Level{Kind::within, Millis(*age)};
  if (const auto position = client::read_token(words[1]); position && word == "AFTER")
    return model::Level{Kind::after, {}, position};
  return std::nullopt;
}

std::string level_text(const model::Level& level) {
  using Kind = model::Level::Kind;
  if (level.kind == Kind::within) return fmt::format("within {}", level.age / Millis(1));
  if (level.kind == Kind::after) return "after " + client::token_text(*level.position);
  return level.kind == Kind::latest ? "latest" : "eventual";
}

LeveledRead read_leveled(const redis::Request& request) {
  const bool many = redis::has_word(request, 0, "FRESHET.MGET");
  const std::span<const std::string> rest = std::span(request).subspan(many ? 2 : 1);
  const std::size_t count = many ? parse_integer<std::size_t>(request[1]).value_or(0) : 1;
  if (count == 0 || count > rest.size()) {
    return {.refusal = error_reply("ERR FRESHET.MGET takes the number of keys, that many keys, and perhaps a level")};
  }
  LeveledRead read{.plain = {many ? "MGET" : "GET"}, .level = read_level(rest.subspan(count))};
  if (!read.level && count < rest.size()) return {.refusal = error_reply("ERR " + level_problem(rest.subspan(count)))};
  read.plain.insert(read.plain.end(), rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(count));
  return read;
}

}  // namespace freshet::gateway
