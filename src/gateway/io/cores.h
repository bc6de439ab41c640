#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace freshet::gateway {

/// The cores that this process may run on, or fewer if its control group has a quota. At least one.
std::size_t usable_cores();

/// That quota in cores, rounded up, as /proc and /sys under `root` show it; nothing if there is none.
std::optional<std::size_t> quota_in_cores(const std::filesystem::path& root);

}  // namespace freshet::gateway
