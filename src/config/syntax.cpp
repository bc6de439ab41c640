#include "config/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "base/error.h"
#include "base/text.h"

namespace freshet::config {
namespace {

bool looks_like_utf16(std::string_view text) {
  return text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") ||
         text.substr(0, 2).find('\0') != std::string_view::npos;
}

/// The index just past the TOML string that begins at `at`.
std::size_t end_of_toml_string(std::string_view text, std::size_t at) {
  const char quote = text[at];
  const bool multi_line = text.substr(at).starts_with(std::string(3, quote));
  const std::string_view close = text.substr(at, multi_line ? 3 : 1);
  for (at += close.size(); at < text.size(); ++at) {
    // A multi-line string may end in quotes of its own.
    if (text.substr(at).starts_with(close)) return multi_line ? text.find_first_not_of(quote, at) : at + 1;
    if (quote == '"' && text[at] == '\\') ++at;
  }
  return text.size();
}

/// toml++ 3.3 recurses once for each dot of a name, so a very long one overflows the stack. It also looks up dotted
/// names and [[headers]] in a list, which takes quadratic time.
void check_table_limits(std::string_view text, std::string_view file_name) {
  constexpr std::size_t kMaxDotsOnALine = 32;
  constexpr std::size_t kMaxTables = 100'000;
  std::size_t dots_on_line = 0;
  std::size_t tables = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char letter = text[at];
    if (letter == '\n') dots_on_line = 0;
    if (letter == '.') ++dots_on_line;
    if (letter == '.' || text.substr(at).starts_with("[[")) ++tables;
    if (dots_on_line > kMaxDotsOnALine || tables > kMaxTables) {
      throw ConfigError(fmt::format(
          "{}:{}: {}", file_name, 1 + std::ranges::count(text.substr(0, at), '\n'),
          tables > kMaxTables ? "there are too many headers and dotted names. Write each rule's `on` as an array."
                              : "the line has too many dots outside quotes. Put its value in quotes."));
    }
    if (letter == '"' || letter == '\'') {
      at = end_of_toml_string(text, at);
    } else {
      at = letter == '#' ? text.find('\n', at) : at + 1;
    }
  }
}

/// toml++ quotes what it could not read, and that may be part of a password. What it expected is safe to show.
std::string without_source_text(std::string description) {
  const std::size_t quote = description.find(" '");
  if (quote < description.find(": expected ")) description.erase(quote, description.rfind('\'') + 1 - quote);
  return one_line(description.substr(0, description.find(", saw")));
}

std::string_view toml_advice(std::string_view description) {
  const auto mentions = [&](std::string_view word) { return description.find(word) != std::string_view::npos; };
  if (mentions("utf-8")) return "Save the file as UTF-8.";
  if (mentions(R"(after '\r')")) return "Save the file with LF or CRLF line ends.";
  if (mentions("redefine")) return "Remove one of the two, or begin a new rule with [[cache]].";
  if (mentions("escape sequence") || mentions("unicode scalar")) return "Double the backslash, or use single quotes.";
  if (mentions("parsing string") || mentions("parsing literal string")) {
    return R"(Close the quote, or use """ around a text of several lines.)";
  }
  return R"(Write each setting as name = "value", with plain quotes and spaces.)";
}

}  // namespace

toml::table parse_toml(std::string_view text, std::string_view file_name) {
  if (text.size() > kMaxConfigBytes) {
    throw ConfigError(fmt::format("{}:1: the file is over {} MB. Check that it is the config, or shorten it.",
                                  file_name, kMaxConfigBytes >> 20));
  }
  if (looks_like_utf16(text)) throw ConfigError(fmt::format("{}:1: the file is UTF-16. Save it as UTF-8.", file_name));
  check_table_limits(text, file_name);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const toml::source_position& place = error.source().begin;
    const std::string description = without_source_text(std::string(error.description()));
    throw ConfigError(fmt::format("{}:{}: not valid TOML at column {} ({}). {}", file_name, place.line, place.column,
                                  description, toml_advice(description)));
  }
}

}  // namespace freshet::config
