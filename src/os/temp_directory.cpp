#include "os/temp_directory.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

#include "base/error.h"
#include "base/text.h"
#include "os/process_reaper.h"

namespace freshet::os {

TempDirectory::TempDirectory() {
  const ProcessReaper& reaper = ProcessReaper::instance();
  const char* chosen = std::getenv("TMPDIR");
  const auto parent = std::filesystem::absolute(chosen != nullptr && *chosen != '\0' ? chosen : "/tmp");
  std::string name = parent / "freshet-XXXXXX";
  // The reaper would take the part before a line break for a directory to remove.
  const bool on_one_line = name.find('\n') == std::string::npos;
  if (!on_one_line || ::mkdtemp(name.data()) == nullptr) {
    throw Error(fmt::format("Cannot make a directory in {}: {}. Set TMPDIR to another place.", quoted(parent.native()),
                            on_one_line ? std::system_category().message(errno) : "its name has a line break"));
  }
  path_ = name;
  reaper.watch_directory(path_);
}

TempDirectory::~TempDirectory() {
  std::error_code failure;
  std::filesystem::remove_all(path_, failure);
  if (!failure) ProcessReaper::instance().forget_directory(path_);
}

}  // namespace freshet::os
