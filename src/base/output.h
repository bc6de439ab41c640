#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace freshet {

/// Writes to stdout at once. Throws Error if that fails, so that a full disk cannot pass for success.
inline void print_text(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error("cannot write to standard output");
  }
}

/// One line, whatever names and values are in it.
template <class... Args>
void print_line(fmt::format_string<Args...> format, Args&&... args) {
  print_text(one_line(fmt::format(format, std::forward<Args>(args)...)) + '\n');
}

}  // namespace freshet
