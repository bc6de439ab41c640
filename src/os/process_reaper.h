#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string_view>

namespace freshet::os {

/// A small process that waits for this one to end, then kills the processes and removes the directories that it was
/// told to watch and not to forget. It covers the ends that run no destructor: a crash, Ctrl-C, SIGKILL. Thread-safe.
class ProcessReaper {
 public:
  /// Starts it on first use. It stays usable while static objects are destroyed. Throws Error.
  static const ProcessReaper& instance();

  /// `pid` must lead a process group. These two are safe between fork and exec.
  void watch_process(pid_t pid, int kill_signal) const noexcept;
  void forget_process(pid_t pid, int kill_signal) const noexcept;

  /// `path` must be absolute and hold no line break.
  void watch_directory(const std::filesystem::path& path) const;
  void forget_directory(const std::filesystem::path& path) const;

 private:
  ProcessReaper();

  void tell(std::string_view line) const noexcept;
  void tell_of_process(char sign, pid_t pid, int kill_signal) const noexcept;

  int socket_;  ///< Never closed: its closing is how the reaper learns that this process has ended.
};

}  // namespace freshet::os
