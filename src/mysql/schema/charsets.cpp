#include "mysql/schema/charsets.h"

#include <fmt/core.h>

#include <algorithm>

#include "mysql/client/syntax.h"

namespace freshet::mysql {
namespace {

constexpr std::size_t kLongestCharacter = 4;
constexpr std::size_t kMostCharacters = 70'000;

}  // namespace

bool Charsets::append_text(unsigned collation, std::string_view text, std::string& out) {
  Charset& charset = charset_of(collation);
  if (charset.name.starts_with("utf8")) {
    out += text;
    return true;
  }
  // No character begins with another.
  for (std::size_t size = 1; !text.empty();) {
    if (const auto known = charset.characters.find(std::string(text.substr(0, size)));
        known != charset.characters.end()) {
      out += known->second;
      text.remove_prefix(size);
      size = 1;
    } else if (++size > std::min(text.size(), kLongestCharacter)) {
      if (!learn(charset, text)) return false;
      size = 1;
    }
  }
  return true;
}

Charsets::Charset& Charsets::charset_of(unsigned collation) {
  if (const auto known = by_collation_.find(collation); known != by_collation_.end()) return known->second;
  // Since 10.10, MariaDB's collations that serve several character sets have their numbers only in this table.
  const bool shared = connection_.flavour() == Flavour::mariadb && connection_.version() >= 10'10'00;
  const Result found =
      connection_.query(fmt::format("select character_set_name from information_schema.{} where id = {}",
                                    shared ? "collation_character_set_applicability" : "collations", collation));
  return by_collation_[collation] = {.name = found.rows.empty() ? "" : found.text(0, 0)};
}

bool Charsets::learn(Charset& charset, std::string_view text) {
  if (charset.name.empty()) return false;
  const std::size_t longest = std::min(text.size(), kLongestCharacter);
  std::string sql = "select 0";
  for (std::size_t size = 1; size <= longest; ++size) {
    // Bytes that are not whole characters do not come back as they were.
    sql += fmt::format(", if(cast(convert({0} using {1}) as binary) = {0}, convert({0} using {1}), null)",
                       bytes_literal(text.substr(0, size)), identifier(charset.name));
  }
  const Result found = connection_.query(sql);
  if (charset.characters.size() >= kMostCharacters) charset.characters.clear();
  for (std::size_t size = 1; size <= longest; ++size) {
    if (const std::string character = found.text(0, size); !character.empty()) {
      charset.characters.emplace(text.substr(0, size), character);
      return true;
    }
  }
  return false;
}

}  // namespace freshet::mysql
