#pragma once

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "base/text.h"
#include "os/files.h"
#include "support/base_deployment.h"

namespace freshet::support {

/// Where the public Pagila and Sakila databases are, if they are anywhere.
inline std::filesystem::path sample_folder() {
  const char* chosen = std::getenv("FRESHET_SAMPLES");
  return chosen != nullptr ? chosen : FRESHET_BUILD_DIR "/samples";
}

inline std::string unzipped_sample(const std::string& name) {
  return os::run_program({.arguments = {"gzip", "-dc", sample_folder() / name}}, kPatience).out;
}

/// Ten caches that fit both.
/// A second delete could hide a missed first one, and would drop keys that the next round has cached.
inline std::string sample_rules() {
  std::string rules;
  const std::string text = os::read_file(FRESHET_SOURCE_DIR "/tests/cases/postgres/pagila.toml");
  for (const std::string_view line : split(text, '\n')) {
    rules += fmt::format("{}\n{}", line, line.starts_with("[[cache]]") ? "delete_again = '0s'\n" : "");
  }
  return rules;
}

}  // namespace freshet::support
