#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace freshet {

std::string_view trim(std::string_view text);

/// The pieces between separators. An empty text has none.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string join(const std::vector<std::string>& pieces, std::string_view separator);

bool is_utf8(std::string_view bytes);
bool is_ascii(std::string_view bytes);

/// Whether `word` is in `list`, whose words have single spaces between them.
bool is_listed(std::string_view word, std::string_view list);

/// Two lower-case digits for each byte.
std::string hex(std::string_view bytes);
std::string unhex(std::string_view digits);

/// Only ASCII letters change.
std::string upper_case(std::string_view text);
std::string lower_case(std::string_view text);

/// `text` in double quotes on one line, with control characters and invalid UTF-8 escaped. A long text is cut.
/// This is how users' keys and names get into messages.
struct Quoter {
  std::string operator()(std::string_view text) const;
};
inline constexpr Quoter quoted;  // An object, so that argument-dependent lookup cannot pick std::quoted.

/// `text` with each control character, line breaks included, written as an escape.
std::string one_line(std::string_view text);

/// The candidate that is the fewest edits away from `word`; nothing if there are no candidates.
std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& candidates);

/// ` Did you mean "x"?` if one of `candidates` is close to `word`, else nothing.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates);

/// "1 key", "2 keys".
std::string counted(std::uint64_t count, std::string_view noun);

/// "512 B", "1.5 MB".
std::string format_bytes(std::uint64_t bytes);

/// In hex.
std::string sha256(std::string_view text);

/// Sixteen hex digits that depend on every byte of `text`. Stored formats rely on it never changing.
std::string digest(std::string_view text);

/// The number that all of `text` spells, if it fits.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const auto [rest, failure] = std::from_chars(text.begin(), text.end(), value, base);
  if (failure != std::errc{} || rest != text.end()) return std::nullopt;
  return value;
}

}  // namespace freshet
