#pragma once

#include <filesystem>

namespace freshet::os {

/// A new private directory under $TMPDIR. It is removed, with all in it, when this object or this process ends.
class TempDirectory {
 public:
  /// Throws Error.
  TempDirectory();
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;
  ~TempDirectory();

  /// Absolute.
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace freshet::os
