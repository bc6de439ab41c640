#pragma once

#include <string>
#include <string_view>

namespace freshet::mysql {

/// An expression that tells one server from another. The Python and Node clients must give the same.
inline constexpr std::string_view kServerIdentity = "concat_ws(' ', @@server_id, @@hostname, @@port, @@datadir)";

/// `name` as an SQL identifier, always in backticks.
std::string identifier(std::string_view name);

// These are written in hex, so they mean the same under every sql_mode.

std::string bytes_literal(std::string_view bytes);

/// `text` must be UTF-8.
std::string text_literal(std::string_view text);

}  // namespace freshet::mysql
