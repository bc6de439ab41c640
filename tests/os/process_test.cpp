#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <future>

#include "base/error.h"
#include "net/descriptor.h"
#include "os/files.h"
#include "os/poll_until.h"
#include "os/process.h"
#include "sandbox/postgres_server.h"
#include "sandbox/redis_server.h"
#include "support/labels.h"

namespace freshet::os {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Whether any process has its working directory under `directory`, even a removed one.
bool anything_runs_in(const std::filesystem::path& directory) {
  for (const std::filesystem::path& process : std::filesystem::directory_iterator("/proc")) {
    std::error_code gone;
    if (std::filesystem::read_symlink(process / "cwd", gone).native().starts_with(directory.native())) return true;
  }
  return false;
}

LABEL_SUITE({quick});
TEST(SandboxProcess, PassesInputAndCollectsOutput) {
  const TempDirectory directory;
  write_file(directory.path() / "input", "from stdin, ");
  write_file(directory.path() / "here", "from its directory");
  const Finished finished = run_program({.arguments = {"sh", "-c", R"(cat - here; echo "$HOME" >&2; exit 3)"},
                                         .environment = {{"HOME", "replaced"}},
                                         .directory = directory.path(),
                                         .stdin_file = directory.path() / "input"},
                                        60s);
  EXPECT_EQ(finished.status, 3);
  EXPECT_EQ(finished.out, "from stdin, from its directory");
  EXPECT_EQ(finished.err, "replaced\n");
}

TEST(SandboxProcess, ReportsTheSignalThatEndedIt) {
  Process process({.arguments = {"sleep", "600"}});
  EXPECT_EQ(process.wait(1ms), std::nullopt);
  process.signal(SIGTERM);
  EXPECT_EQ(process.wait(60s), 128 + SIGTERM);
  EXPECT_EQ(process.wait(0s), 128 + SIGTERM);
}

TEST(SandboxProcess, SaysWhyAProgramDidNotRun) {
  const TempDirectory empty;
  EXPECT_THAT([] { Process({.arguments = {"freshet-no-such-program"}}); },
              ThrowsMessage<Error>(HasSubstr("not on PATH")));
  EXPECT_THAT([&] { Process({.arguments = {empty.path() / "program"}}); },
              ThrowsMessage<Error>(HasSubstr("No such file")));
  EXPECT_THAT([] { run_program({.arguments = {"sleep", "600"}}, 1ms); },
              ThrowsMessage<Error>(HasSubstr("did not finish")));
}

TEST(SandboxProcess, InheritsNoBlockedSignal) {
  const auto start_with_signals_blocked = [] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    return run_program({.arguments = {"grep", "SigBlk", "/proc/self/status"}}, 60s).out;
  };
  EXPECT_EQ(std::async(std::launch::async, start_with_signals_blocked).get(), "SigBlk:\t0000000000000000\n");
}

TEST(SandboxProcess, InheritsNoDescriptor) {
  const net::Descriptor leaky(::open("/dev/null", O_RDONLY));
  ASSERT_TRUE(leaky);
  EXPECT_EQ(run_program({.arguments = {"test", "-e", fmt::format("/proc/self/fd/{}", leaky.get())}}, 60s).status, 1);
}

TEST(SandboxProcess, EndsWithItsChildrenWhenDestroyed) {
  const TempDirectory directory;
  {
    const Process process({.arguments = {"sh", "-c", "sleep 600 & : >forked; wait"}, .directory = directory.path()});
    ASSERT_TRUE(poll_until([&] { return exists(directory.path() / "forked"); }, 60s));
    ASSERT_TRUE(anything_runs_in(directory.path()));
  }
  EXPECT_TRUE(poll_until([&] { return !anything_runs_in(directory.path()); }, 60s));
}

LABEL_SUITE({quick});
TEST(SandboxDirectory, GoesWithAllThatItHolds) {
  std::filesystem::path path;
  {
    const TempDirectory directory;
    path = directory.path();
    write_file(path / "file", "text");
  }
  EXPECT_FALSE(exists(path));
}

/// Starts servers under a new directory, writes its name to stderr, and sends `signal` to its whole process group.
void own_servers_until(int signal) {
  std::string parent = std::filesystem::temp_directory_path() / "freshet owner's XXXXXX";
  std::filesystem::permissions(::mkdtemp(parent.data()), std::filesystem::perms::others_exec,
                               std::filesystem::perm_options::add);
  ::setenv("TMPDIR", parent.c_str(), 1);
  // The signal must reach no process but this one's own.
  if (::setpgid(0, 0) != 0) return;
  const sandbox::PostgresServer postgres;
  sandbox::RedisServer redis;
  redis.signal(SIGSTOP);
  if (!anything_runs_in(parent)) return;
  fmt::print(stderr, "{}", parent);
  std::signal(signal, SIG_DFL);
  ::kill(0, signal);
}

class SandboxOwnerDeathTest : public testing::TestWithParam<int> {};

TEST_P(SandboxOwnerDeathTest, LeavesNoServerAndNoFile) {
  // The owner must be a new process rather than a fork, which would share this one's reaper.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  std::filesystem::path parent;
  const auto take_name = [&](const std::string& output) {
    parent = output;
    return is_directory(parent);
  };
  ASSERT_EXIT(own_servers_until(GetParam()), testing::KilledBySignal(GetParam()), testing::Truly(take_name));
  EXPECT_TRUE(poll_until([&] { return is_empty(parent) && !anything_runs_in(parent); }, 60s));
  std::filesystem::remove(parent);
}

INSTANTIATE_TEST_SUITE_P(KillAndCtrlC, SandboxOwnerDeathTest, testing::Values(SIGKILL, SIGINT));

}  // namespace
}  // namespace freshet::os
