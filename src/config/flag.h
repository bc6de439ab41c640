#pragma once

#include <fmt/core.h>

#include <string_view>

#include "base/error.h"

namespace freshet::config {

/// Returns `read()`, and puts the name of the flag before the message of a ConfigError that it throws.
template <class Read>
auto read_flag(std::string_view flag, const Read& read) {
  try {
    return read();
  } catch (const ConfigError& error) {
    throw ConfigError(fmt::format("{}: {}", flag, error.what()));
  }
}

}  // namespace freshet::config
