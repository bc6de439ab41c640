#pragma once

#include <sys/types.h>

#include <cstdint>

#include "base/time.h"

namespace freshet::bench {

// What a running process has used since it started. These throw Error if the system will not say.

/// The most that was ever resident (VmHWM), in bytes.
std::uint64_t peak_memory(pid_t pid);

/// User and system time of all its threads, those that have ended included.
Duration cpu_time(pid_t pid);

}  // namespace freshet::bench
