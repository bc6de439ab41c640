#include "postgres/setup.h"

#include "app/commands.h"
#include "app/output.h"

namespace freshet::app {

Outcome setup_command(const Config& config, bool print) {
  postgres::Connection connection({.url = config.source_url});
  if (print) {
    print_text(setup_script(connection, config.rules, config.name));
    return Outcome::fine;
  }
  set_up(connection, config.rules, config.name, [](const std::string& line) { print_line("{}", line); });
  print_line("{} is ready for {}.", connection.address(), counted(config.rules.size(), "rule"));
  return Outcome::fine;
}

}  // namespace freshet::app
