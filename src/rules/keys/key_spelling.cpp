#include "rules/keys/key_spelling.h"

#include <fmt/core.h>

namespace freshet::rules {

std::string literal_in_key(std::string_view text) {
  std::string result;
  for (const char byte : text) result.append(byte == '{' || byte == '}' ? 2 : 1, byte);
  return result;
}

std::string spell_key(const std::vector<KeyTemplate::Part>& parts, const std::vector<std::string>& names) {
  using Kind = KeyTemplate::Part::Kind;
  std::string key;
  for (const KeyTemplate::Part& part : parts) {
    if (part.kind == Kind::literal) {
      key += literal_in_key(part.text);
      continue;
    }
    const std::string name = part.kind == Kind::wildcard ? "*" : names[part.placeholder];
    key += fmt::format("{{{}{}}}", name, part.holds_separator ? "..." : "");
  }
  return key;
}

}  // namespace freshet::rules
