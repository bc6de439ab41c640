#include "os/process_reaper.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "net/descriptor.h"
#include "os/spawn.h"

namespace freshet::os {
namespace {

// It reads lines of "+ENTRY" and "-ENTRY", where an entry is "/DIRECTORY" or "PID:SIGNAL". A shell, unlike a fork of
// this process, holds none of its memory, locks or sanitizer state. It goes into the background to leave the process
// tree, all of which a test runner kills on a timeout.
constexpr std::string_view kReaperScript = R"sh(
set -f
trap '' HUP INT TERM
IFS='
'
read_entries() {
  entries=
  while read -r line; do
    kept=
    for entry in $entries; do [ "-$entry" = "$line" ] || kept=$kept$entry$IFS; done
    case $line in +*) kept=$kept${line#+}$IFS ;; esac
    entries=$kept
  done
}
clean_up() {
  pids=
  for entry in $entries; do
    case $entry in [1-9]*) kill "-${entry#*:}" "${entry%:*}"; kill -CONT "${entry%:*}"; pids=$pids${entry%:*}$IFS ;; esac
  done
  patience=100
  for pid in $pids; do
    while kill -0 "$pid" && [ $((patience -= 1)) -gt 0 ]; do sleep 0.05; done
    kill -s KILL -- "-$pid"
  done
  for entry in $entries; do
    case $entry in /*) rm -rf "$entry" ;; esac
  done
}
exec 3<&0
{ read_entries; clean_up; } <&3 &
)sh";

int start_reaper() {
  // A socket rather than a pipe, since only send() can be told not to raise SIGPIPE.
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error(fmt::format("Cannot start the process that cleans up: {}.", std::system_category().message(errno)));
  }
  net::Descriptor ours(ends[0]);
  const net::Descriptor theirs(ends[1]);
  wait_for_exit(spawn({.arguments = {"/bin/sh", "-c", std::string(kReaperScript), "reaper"},
                       .environment = {{"PATH", "/usr/bin:/bin"}},
                       .directory = "/"},
                      {.streams = {.input = theirs.get()}}));
  return ours.release();
}

}  // namespace

const ProcessReaper& ProcessReaper::instance() {
  static const ProcessReaper reaper;
  return reaper;
}

ProcessReaper::ProcessReaper() : socket_(start_reaper()) {}

void ProcessReaper::watch_process(pid_t pid, int kill_signal) const noexcept {
  tell_of_process('+', pid, kill_signal);
}

void ProcessReaper::forget_process(pid_t pid, int kill_signal) const noexcept {
  tell_of_process('-', pid, kill_signal);
}

void ProcessReaper::watch_directory(const std::filesystem::path& path) const {
  tell(fmt::format("+{}\n", path.native()));
}

void ProcessReaper::forget_directory(const std::filesystem::path& path) const {
  tell(fmt::format("-{}\n", path.native()));
}

void ProcessReaper::tell(std::string_view line) const noexcept {
  // One short send is not interleaved with others. If the reaper is gone, the destructors still clean up.
  TEMP_FAILURE_RETRY(::send(socket_, line.data(), line.size(), MSG_NOSIGNAL));
}

// NOLINTNEXTLINE(bugprone-exception-escape): the format is checked as it is compiled, and nothing is allocated.
void ProcessReaper::tell_of_process(char sign, pid_t pid, int kill_signal) const noexcept {
  std::array<char, 32> line{};
  tell({line.data(), fmt::format_to_n(line.data(), line.size(), "{}{}:{}\n", sign, pid, kill_signal).out});
}

}  // namespace freshet::os
