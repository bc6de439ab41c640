#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

namespace freshet::log {

enum class Severity { debug, info, warning, error, off };

/// Messages below `level` are dropped. The default is info.
void set_level(Severity level);

/// Writes one line to stderr; control characters in `message` are escaped. Thread-safe.
void write(Severity level, std::string_view message);

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  write(Severity::debug, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Severity::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Severity::warning, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Severity::error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace freshet::log
