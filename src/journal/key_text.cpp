#include "journal/key_text.h"

#include <algorithm>

#include "base/text.h"

namespace freshet::journal {

std::string printable(std::string_view bytes) {
  const auto is_control = [](unsigned char byte) { return byte < 0x20 || byte == 0x7f; };
  if (is_utf8(bytes) && std::ranges::none_of(bytes, is_control)) return std::string(bytes);
  std::string text;
  for (const char letter : bytes) {
    const auto byte = static_cast<unsigned char>(letter);
    text += is_control(byte) || byte >= 0x80 || letter == '\\' ? "\\x" + hex({&letter, 1}) : std::string(1, letter);
  }
  return text;
}

std::string unescaped(std::string_view text) {
  constexpr std::size_t kEscapeSize = 4;
  std::string bytes;
  while (!text.empty()) {
    const auto byte = text.starts_with("\\x") && text.size() >= kEscapeSize
                          ? parse_integer<unsigned char>(text.substr(2, 2), 16)
                          : std::nullopt;
    bytes += byte ? static_cast<char>(*byte) : text.front();
    text.remove_prefix(byte ? kEscapeSize : 1);
  }
  return bytes;
}

}  // namespace freshet::journal
