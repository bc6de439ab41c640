#include "write_behind/setup.h"
#include "base/output.h"
#include "cli/commands.h"
#include "drivers/drivers.h"
#include "rules/mapping/binding.h"

namespace freshet::cli {

ExitStatus setup_command(const config::Config& config, bool print) {
  const std::unique_ptr<db::Source> source = drivers::open_source(config);
  if (print) {
    print_text(source->setup_script() + write_behind::flush_table_script(config));
    return ExitStatus::fine;
  }
  const db::Report report = [](const std::string& line) { print_line("{}", line); };
  source->set_up(report);
  write_behind::set_up_flush_table(config, report);
  print_line("{} is ready for {}{}.", source->address(), counted(config.rules.size(), "rule"),
             config.memo ? ", and for cached functions" : "");
  const std::shared_ptr<const db::Schema> schema = source->schema();
  for (std::size_t rule = 0; rule < config.rules.size(); ++rule) {
    if (const std::string why = rules::why_uncached(*schema, rule); !why.empty())
      print_line("warning: {}", rules::uncached_problem(config.rules[rule].name, why));
  }
  return ExitStatus::fine;
}

}  // namespace freshet::cli
