#include "base/log.h"
#include "cli/commands.h"
#include "cli/dry_run.h"
#include "cli/stop_signal.h"
#include "daemon/daemon.h"
#include "drivers/drivers.h"
#include "os/heap.h"

namespace freshet::cli {

ExitStatus run_command(const std::function<config::Config()>& load_config, const RunOptions& options) {
  os::limit_heap_slack();
  StopSignal signal(options.dry_run ? StopSignal::Hangup::kills : StopSignal::Hangup::reloads);
  const config::Config config = load_config();
  try {
    if (options.dry_run) {
      drivers::open_source(config, {.stop = signal.token()})->require_ready(true);
      for (const std::string& message : config.unused) log::warning("{}", message);
      print_changes(config, signal.token());
    } else {
      const daemon::Reloads reloads{std::bind_front(&StopSignal::await_reload, &signal), load_config};
      daemon::run_until_stopped(config, options.following, reloads, signal.token());
    }
  } catch (const Stopped&) {
    log::debug("interrupted while waiting");
  }
  log::info("stopped");
  return ExitStatus::fine;
}

}  // namespace freshet::cli
