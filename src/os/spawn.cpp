#include "os/spawn.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "base/text.h"
#include "net/descriptor.h"
#include "os/process_reaper.h"

namespace freshet::os {
namespace {

[[noreturn]] void throw_spawn_error(std::string_view action, std::string_view object, int code) {
  throw Error(fmt::format("Cannot {} {}: {}.", action, quoted(object), std::system_category().message(code)));
}

std::filesystem::path locate_program(const std::string& name) {
  const auto path = name.find('/') == std::string::npos ? find_on_path(name) : std::filesystem::path(name);
  if (!path) throw Error(fmt::format("Cannot run {}: it is not on PATH. scripts/deps installs it.", quoted(name)));
  return std::filesystem::absolute(*path);
}

net::Descriptor open_stream(const std::filesystem::path& file, int flags) {
  const char* path = file.empty() ? "/dev/null" : file.c_str();
  net::Descriptor stream(::open(path, flags | O_CLOEXEC, 0644));
  if (!stream) throw_spawn_error("open", path, errno);
  return stream;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!changes.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : changes) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> null_terminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

/// All that the child needs, made before the fork: another thread may hold the allocator's lock at that moment.
class Launch {
 public:
  Launch(const ProcessOptions& options, const SpawnOptions& spawn_options)
      : options_(options),
        spawn_options_(spawn_options),
        program_(locate_program(options.arguments.front())),
        environment_(environment_with(options.environment)),
        argv_(null_terminated(options.arguments)),
        envp_(null_terminated(environment_)),
        input_(open_stream(options.stdin_file, O_RDONLY)),
        output_(open_stream(options.stdout_file, O_WRONLY | O_CREAT | O_APPEND)),
        errors_(open_stream(options.stderr_file, O_WRONLY | O_CREAT | O_APPEND)) {}

  /// Turns the forked child into the program. Returns, with errno set, only if that fails.
  void execute() const noexcept {
    ::setsid();
    if (spawn_options_.reaper != nullptr) spawn_options_.reaper->watch_process(::getpid(), options_.kill_signal);
    if (!redirect() || !change_account()) return;
    if (!options_.directory.empty() && ::chdir(options_.directory.c_str()) != 0) return;
    reset_signals();
    ::execve(program_.c_str(), argv_.data(), envp_.data());
  }

 private:
  bool redirect() const {
    // Not every library opens its descriptors close-on-exec. Kernels before 5.11 refuse this, and pass those on.
    ::close_range(3, ~0U, CLOSE_RANGE_CLOEXEC);
    const auto give = [](int stream, const net::Descriptor& file, int number) {
      return ::dup2(stream >= 0 ? stream : file.get(), number) >= 0;
    };
    const auto [input, output, errors] = spawn_options_.streams;
    return give(input, input_, STDIN_FILENO) && give(output, output_, STDOUT_FILENO) &&
           give(errors, errors_, STDERR_FILENO);
  }

  bool change_account() const {
    const std::optional<Account>& account = options_.account;
    return !account || (::setgroups(0, nullptr) == 0 && ::setgid(account->group) == 0 && ::setuid(account->user) == 0);
  }

  static void reset_signals() {
    for (int number = 1; number < NSIG; ++number) ::signal(number, SIG_DFL);
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
  }

  const ProcessOptions& options_;
  SpawnOptions spawn_options_;
  std::filesystem::path program_;
  std::vector<std::string> environment_;
  std::vector<char*> argv_;
  std::vector<char*> envp_;
  net::Descriptor input_;
  net::Descriptor output_;
  net::Descriptor errors_;
};

}  // namespace

pid_t spawn(const ProcessOptions& options, const SpawnOptions& spawn_options) {
  if (options.arguments.empty()) throw Error("Cannot run a program without a name.");
  const std::string& name = options.arguments.front();
  const Launch launch(options, spawn_options);

  // A failed exec sends its errno through this pipe; one that works closes it.
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_spawn_error("run", name, errno);
  const net::Descriptor reader(ends[0]);
  net::Descriptor writer(ends[1]);

  // Blocked, so that no handler of this process runs in the child.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t pid = ::fork();
  if (pid == 0) launch.execute();
  int code = errno;
  if (pid == 0) ::_exit(::write(writer.get(), &code, sizeof code) > 0 ? 127 : 126);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (pid < 0) throw_spawn_error("run", name, code);

  writer = {};
  if (TEMP_FAILURE_RETRY(::read(reader.get(), &code, sizeof code)) <= 0) return pid;
  if (spawn_options.reaper != nullptr) spawn_options.reaper->forget_process(pid, options.kill_signal);
  wait_for_exit(pid);
  throw_spawn_error(options.account ? "run, as an unprivileged user," : "run", name, code);
}

int wait_for_exit(pid_t pid) {
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0));
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace freshet::os
