#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace freshet::os {

/// All of a file; empty if it cannot be read, as when another process has yet to make it.
std::string read_file(const std::filesystem::path& path);

/// Makes or replaces a file. Throws Error.
void write_file(const std::filesystem::path& path, std::string_view text);

}  // namespace freshet::os
