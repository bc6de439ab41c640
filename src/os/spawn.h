#pragma once

#include <sys/types.h>

#include "os/process.h"

namespace freshet::os {

class ProcessReaper;

struct SpawnOptions {
  const ProcessReaper* reaper = nullptr;  ///< Learns of the process before its program runs.
  Streams streams;
};

/// Starts a program as Process describes, and leaves it to the caller to end and reap. Throws Error.
pid_t spawn(const ProcessOptions& options, const SpawnOptions& spawn_options);

/// Reaps a child, however long that takes. Returns its status as Process::wait() does.
int wait_for_exit(pid_t pid);

}  // namespace freshet::os
