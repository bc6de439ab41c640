#include "cli/commands.h"
#include "cli/stop_signal.h"

namespace freshet::cli {

ExitStatus demo_command(const lab::DemoOptions& options) {
  lab::run_demo(options, StopSignal().token());
  return ExitStatus::fine;
}

}  // namespace freshet::cli
