#include "os/files.h"

#include <fmt/core.h>

#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>

#include "base/error.h"
#include "base/text.h"

namespace freshet::os {

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(text).str();
}

void write_file(const std::filesystem::path& path, std::string_view text) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << text).flush()) {
    throw Error(fmt::format("Cannot write {}: {}.", quoted(path.native()), std::system_category().message(errno)));
  }
}

}  // namespace freshet::os
