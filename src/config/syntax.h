#pragma once

#include <toml++/toml.h>

#include <cstddef>
#include <string_view>

namespace freshet::config {

inline constexpr std::size_t kMaxConfigBytes = std::size_t{4} << 20;

/// Reads a config's text as TOML. Throws ConfigError, which has FILE:LINE and never quotes the text.
toml::table parse_toml(std::string_view text, std::string_view file_name);

}  // namespace freshet::config
