#pragma once

#include "cli/commands/lab.h"
#include "lab/results.h"

namespace freshet::cli {

/// What the flags ask for. Throws ConfigError, which names the flag and the fix.
lab::LabPlan plan_lab(const LabFlags& flags);

}  // namespace freshet::cli
