#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace freshet::os {

struct Account {
  uid_t user = 0;
  gid_t group = 0;
};

struct ProcessOptions {
  std::vector<std::string> arguments;              ///< The program first: a path, or a name to find on PATH.
  std::map<std::string, std::string> environment;  ///< Laid over this process's own.
  std::filesystem::path directory;                 ///< Where it runs; by default, where this process does.
  std::filesystem::path stdout_file;               ///< Appended to; by default, the output is dropped.
  std::filesystem::path stderr_file;               ///< Likewise. It may be the same file.
  std::filesystem::path stdin_file;                ///< By default, the input is empty.
  std::optional<Account> account;                  ///< Whom it runs as. Only root can choose.
  int kill_signal = SIGKILL;                       ///< What ends it at once. SIGKILL follows if that fails to.
};

/// Descriptors for a program to have in place of its options' files. A negative one is not given.
struct Streams {
  int input = -1;
  int output = -1;
  int errors = -1;
};

/// A running program, which outlives neither this object nor this process, however that ends.
///
/// It has a session of its own, so Ctrl-C does not reach it, and what is left of its process group ends with it. It
/// inherits no other descriptor and no blocked or ignored signal. Different objects may be used on different threads.
class Process {
 public:
  /// Throws Error if the program cannot be started.
  explicit Process(const ProcessOptions& options, Streams streams = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }

  /// Does nothing once wait() has seen the program end.
  /// With SIGSTOP, it returns once the process has stopped.
  void signal(int number);

  /// The exit status, or 128 plus the signal that ended it. Nothing if it still runs after `timeout`.
  std::optional<int> wait(Duration timeout);

 private:
  bool has_ended() const;
  void reap();

  int kill_signal_;
  pid_t pid_;
  std::optional<int> status_;
};

struct Finished {
  int status = 0;  ///< As from Process::wait().
  std::string out;
  std::string err;
};

/// Runs a program to its end and collects its output, in place of `options`' output files. Throws Error if it cannot
/// be started, or, having killed it, if it takes longer than `timeout`.
Finished run_program(ProcessOptions options, Duration timeout);

/// The first executable file called `name` on PATH.
std::optional<std::filesystem::path> find_on_path(const std::string& name);

}  // namespace freshet::os
