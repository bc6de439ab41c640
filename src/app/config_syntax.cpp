#include "app/config_syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "base/error.h"
#include "base/text.h"

namespace freshet::app {
namespace {

bool looks_like_utf16(std::string_view text) {
  return text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") ||
         text.substr(0, 2).find('\0') != std::string_view::npos;
}

/// toml++ quotes what it could not read, and that may be part of a password.
std::string without_source_text(std::string_view description) {
  std::string safe(description.substr(0, description.find(", saw")));
  const std::size_t quote = safe.find(" '");
  if (quote != std::string::npos && !safe.substr(0, quote).ends_with("expected") && safe.find(": expected ") > quote) {
    safe.erase(quote, safe.rfind('\'') + 1 - quote);
  }
  return one_line(safe);
}

}  // namespace

toml::table parse_toml(std::string_view text, std::string_view file_name) {
  if (text.size() > kMaxConfigBytes) {
    throw ConfigError(fmt::format("{}:1: the file is over {} MB. Check that it is the config, or shorten it.",
                                  file_name, kMaxConfigBytes >> 20));
  }
  if (looks_like_utf16(text)) throw ConfigError(fmt::format("{}:1: the file is UTF-16. Save it as UTF-8.", file_name));
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw ConfigError(fmt::format(R"({}:{}: not valid TOML at column {} ({}). A setting is written name = "value".)",
                                  file_name, error.source().begin.line, error.source().begin.column,
                                  without_source_text(error.description())));
  }
}

}  // namespace freshet::app
