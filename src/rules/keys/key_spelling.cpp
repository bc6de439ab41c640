#include "rules/keys/key_spelling.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace freshet::rules {

std::string literal_in_key(std::string_view text) {
  std::string result;
  for (const char byte : text) result.append(byte == '{' || byte == '}' ? 2 : 1, byte);
  return result;
}

bool is_variable_in_key(std::string_view name) {
  return !name.empty() && (name.front() < '0' || name.front() > '9') &&
         name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string_view::npos;
}

std::string variable_advice(const KeyTemplate& key, std::string_view placeholder) {
  const std::string capitals = upper_case(placeholder);
  if (capitals == placeholder || !is_variable_in_key(capitals)) return {};
  if (key.text().find(fmt::format("${{{}}}", placeholder)) == std::string::npos) return {};
  return fmt::format(
      "${{{0}}} is a dollar sign and then the placeholder {{{0}}}. If you meant an environment variable, name it in "
      "capitals: ${{{1}}}.",
      placeholder, capitals);
}

bool is_letter(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return std::isalpha(code) != 0 || code >= 0x80;
}

bool is_in_word(char byte) {
  return is_letter(byte) || (byte >= '0' && byte <= '9');
}

bool has_a_word(const std::vector<KeyTemplate::Part>& parts) {
  return std::ranges::any_of(parts, [](const auto& part) { return std::ranges::any_of(part.text, is_in_word); });
}

std::string spell_key(const std::vector<KeyTemplate::Part>& parts, const std::vector<std::string>& names) {
  using Kind = KeyTemplate::Part::Kind;
  std::string key;
  for (const KeyTemplate::Part& part : parts) {
    if (part.kind == Kind::literal) {
      key += literal_in_key(part.text);
      continue;
    }
    const std::string name =
        (part.kind == Kind::wildcard ? "*" : names[part.placeholder]) + (part.holds_separator ? "..." : "");
    key += fmt::format("{{{1}{0}{1}}}", name, key.ends_with('$') && is_variable_in_key(name) ? " " : "");
  }
  return key;
}

}  // namespace freshet::rules
