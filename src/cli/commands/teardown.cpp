#include "base/output.h"
#include "cli/commands.h"
#include "drivers/drivers.h"
#include "redis/store/store.h"
#include "write_behind/setup.h"

namespace freshet::cli {

ExitStatus teardown_command(const config::Config& config) {
  const std::unique_ptr<db::Source> source = drivers::open_source(config);
  const db::Report report = [](const std::string& line) { print_line("{}", line); };
  source->tear_down(report);
  write_behind::tear_down_flush_table(config, report);
  try {
    if (redis::remove_checkpoints(config.redis, config.name)) print_line("done: remove the watermark from Redis");
  } catch (const Error& error) {
    // It is small, and a later follower sees that the log no longer reaches it.
    print_line("skipped: removing the watermark ({})", error.what());
  }
  print_line("{} keeps no log for Freshet. Cached keys are no longer invalidated.", source->address());
  return ExitStatus::fine;
}

}  // namespace freshet::cli
