#include "app/commands.h"
#include "app/output.h"
#include "postgres/setup.h"
#include "redis/store.h"

namespace freshet::app {

Outcome teardown_command(const Config& config) {
  postgres::Connection connection({.url = config.source_url});
  tear_down(connection, config.name, [](const std::string& line) { print_line("{}", line); });
  try {
    redis::Connection cache(config.redis);
    if (cache.call({"UNLINK", redis::watermark_key(config.name), redis::manifest_key(config.name)}).integer > 0) {
      print_line("done: remove the watermark from Redis");
    }
  } catch (const Error& error) {
    // It is small, and a later follower sees that the log no longer reaches it.
    print_line("skipped: removing the watermark ({})", error.what());
  }
  print_line("{} keeps no log for Freshet. Cached keys are no longer invalidated.", connection.address());
  return Outcome::fine;
}

}  // namespace freshet::app
