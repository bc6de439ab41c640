#include "bench/usage.h"

#include <fmt/core.h>

#include <ctime>

#include "base/error.h"
#include "base/text.h"
#include "os/files.h"

namespace freshet::bench {

std::uint64_t peak_memory(pid_t pid) {
  constexpr std::string_view kField = "VmHWM:";
  constexpr std::string_view kUnit = " kB";
  const std::string status = os::read_file(fmt::format("/proc/{}/status", pid));
  for (std::string_view line : split(status, '\n')) {
    if (!line.starts_with(kField) || !line.ends_with(kUnit)) continue;
    line.remove_prefix(kField.size());
    line.remove_suffix(kUnit.size());
    if (const auto kibibytes = parse_integer<std::uint64_t>(trim(line))) return *kibibytes * 1024;
  }
  throw Error(fmt::format("cannot read the peak memory of process {}", pid));
}

Duration cpu_time(pid_t pid) {
  // This clock counts nanoseconds. /proc/PID/stat has the same time in ticks of 10 ms, too coarse for an idle process.
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0) {
    throw Error(fmt::format("cannot read the CPU time of process {}", pid));
  }
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

}  // namespace freshet::bench
