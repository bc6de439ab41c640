#include "gateway/io/cores.h"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>
#include <thread>

namespace freshet::gateway {
namespace {

/// SIZE_MAX unless both are positive numbers. No quota is "max", or in version 1 of control groups, -1.
std::size_t cores_for(std::istream& quota, std::istream& period) {
  std::int64_t allowed = 0;
  std::int64_t each = 0;
  if (!(quota >> allowed) || !(period >> each) || allowed <= 0 || each <= 0) return SIZE_MAX;
  return static_cast<std::size_t>((allowed - 1) / each) + 1;
}

/// Empty without version 2.
std::filesystem::path own_control_group(const std::filesystem::path& root) {
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (line.starts_with("0::/")) return std::filesystem::path(line.substr(3)).relative_path();
  }
  return {};
}

}  // namespace

std::optional<std::size_t> quota_in_cores(const std::filesystem::path& root) {
  const std::filesystem::path top = root / "sys/fs/cgroup";
  std::ifstream quota(top / "cpu/cpu.cfs_quota_us");
  std::ifstream period(top / "cpu/cpu.cfs_period_us");
  std::size_t least = cores_for(quota, period);
  for (std::filesystem::path group = own_control_group(root);; group = group.parent_path()) {
    std::ifstream both(top / group / "cpu.max");
    least = std::min(least, cores_for(both, both));
    if (group.empty()) break;
  }
  return least == SIZE_MAX ? std::nullopt : std::optional(least);
}

std::size_t usable_cores() {
  cpu_set_t allowed{};
  const std::size_t cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                                ? static_cast<std::size_t>(CPU_COUNT(&allowed))
                                : std::thread::hardware_concurrency();
  return std::max<std::size_t>(1, std::min(cores, quota_in_cores("/").value_or(cores)));
}

}  // namespace freshet::gateway
