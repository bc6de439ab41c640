#include "gateway/io/cores.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>

#include "base/error.h"
#include "net/local_address.h"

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

bool is_on_this_machine(const redis::Endpoint& redis) try {
  return !redis.topology && net::is_local(net::resolve(redis.host, redis.port, now() + Millis(500)).front());
} catch (const ConnectionError&) {
  return false;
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

Cores Cores::find(const redis::Endpoint& redis) {
  const auto all = static_cast<std::size_t>(std::max(1L, sysconf(_SC_NPROCESSORS_ONLN)));
  cpu_set_t allowed{};
  const std::size_t own =
      sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? static_cast<std::size_t>(CPU_COUNT(&allowed)) : all;
  return {all, std::min(own, quota_in_cores("/").value_or(own)), is_on_this_machine(redis)};
}

std::size_t Cores::default_threads() const {
  constexpr std::size_t kMost = 16;
  // A thread that takes turns with Redis on a core only makes the batches smaller.
  return std::clamp<std::size_t>(std::min(usable, of_machine - (has_redis ? 1 : 0)), 1, kMost);
}

}  // namespace freshet::gateway
