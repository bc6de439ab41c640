#include "os/process.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "os/files.h"
#include "os/poll_until.h"
#include "os/process_reaper.h"
#include "os/spawn.h"
#include "os/temp_directory.h"

namespace freshet::os {

Process::Process(const ProcessOptions& options, Streams streams)
    : kill_signal_(options.kill_signal),
      pid_(spawn(options, {.reaper = &ProcessReaper::instance(), .streams = streams})) {}

Process::~Process() {
  if (status_) return;
  signal(kill_signal_);
  signal(SIGCONT);  // A stopped process acts on no signal but SIGKILL.
  if (!wait(std::chrono::seconds(10))) reap();
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the process.
void Process::signal(int number) {
  if (status_) return;
  ::kill(pid_, number);
  // Its other threads run on until one of them has taken the signal.
  siginfo_t info{};
  if (number == SIGSTOP) ::waitid(P_PID, static_cast<id_t>(pid_), &info, WSTOPPED | WEXITED | WNOWAIT);
}

std::optional<int> Process::wait(Duration timeout) {
  if (!status_ && poll_until([this] { return has_ended(); }, timeout)) reap();
  return status_;
}

bool Process::has_ended() const {
  siginfo_t info{};
  return ::waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

void Process::reap() {
  // In this order, because the id may go to a stranger as soon as the process is reaped.
  ::kill(-pid_, SIGKILL);
  ProcessReaper::instance().forget_process(pid_, kill_signal_);
  status_ = wait_for_exit(pid_);
}

Finished run_program(ProcessOptions options, Duration timeout) {
  const TempDirectory output;
  options.stdout_file = output.path() / "out";
  options.stderr_file = output.path() / "err";
  const std::optional<int> status = Process(options).wait(timeout);
  Finished finished{.out = read_file(options.stdout_file), .err = read_file(options.stderr_file)};
  if (!status) {
    throw Error(fmt::format("{} did not finish within {}. It wrote:\n{}{}", quoted(options.arguments.front()),
                            format_duration(timeout), finished.out, finished.err));
  }
  finished.status = *status;
  return finished;
}

std::optional<std::filesystem::path> find_on_path(const std::string& name) {
  const char* path = std::getenv("PATH");
  for (const std::string_view directory : split(path != nullptr ? path : "/usr/bin:/bin", ':')) {
    std::filesystem::path candidate = std::filesystem::path(directory) / name;
    if (::access(candidate.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(candidate)) return candidate;
  }
  return std::nullopt;
}

}  // namespace freshet::os
