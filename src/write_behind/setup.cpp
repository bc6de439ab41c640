#include "write_behind/setup.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "drivers/drivers.h"
#include "redis/store/backlog.h"
#include "write_behind/flush_table.h"

namespace freshet::write_behind {
namespace {

FlushTable flush_table_of(const config::Config& config) {
  return {config.name, db::dialect_of(config.source_url)};
}

std::unique_ptr<db::WriteSession> open_for_flush_table(const config::Config& config) {
  return drivers::open_write_session(config, now() + std::chrono::seconds(5), true);
}

}  // namespace

bool writes_behind(const config::Config& config) {
  return config.gateway && std::ranges::any_of(config.rules, &rules::Rule::writes_behind);
}

std::string flush_table_problem(const config::Config& config) {
  const FlushTable table = flush_table_of(config);
  const std::unique_ptr<db::WriteSession> session = open_for_flush_table(config);
  try {
    if (!table.exists(*session))
      return fmt::format("write-behind needs the table {}. Run `freshet setup`.", quoted(table.name()));
    table.check_grants(*session);
    return {};
  } catch (const ConnectionError&) {
    throw;
  } catch (const Error& error) {
    return fmt::format("write-behind needs SELECT, INSERT and UPDATE on its own table {}: {}", quoted(table.name()),
                       error.what());
  }
}

void set_up_flush_table(const config::Config& config, const db::Report& report) {
  if (!writes_behind(config)) return;
  const FlushTable table = flush_table_of(config);
  const std::unique_ptr<db::WriteSession> session = open_for_flush_table(config);
  if (table.exists(*session)) return;
  try {
    table.create(*session);
  } catch (const ConnectionError&) {
    throw;
  } catch (const Error& error) {
    throw Error(
        fmt::format("could not create the table {} for write-behind: {}. Have an administrator run the output of "
                    "`freshet setup --print`.",
                    quoted(table.name()), error.what()));
  }
  report(fmt::format("done: create the table {}, for write-behind", quoted(table.name())));
}

std::string flush_table_script(const config::Config& config) {
  if (!writes_behind(config)) return {};
  const FlushTable table = flush_table_of(config);
  const std::unique_ptr<db::WriteSession> session = open_for_flush_table(config);
  return table.exists(*session) ? "" : "\n-- create the table for write-behind\n" + table.script(*session);
}

void tear_down_flush_table(const config::Config& config, const db::Report& report) {
  const FlushTable table = flush_table_of(config);
  try {
    const std::unique_ptr<db::WriteSession> session = open_for_flush_table(config);
    if (!table.exists(*session)) return;
    if (const std::uint64_t waiting = redis::Backlog(config.redis, config.name).state().entries; waiting > 0) {
      throw Error(
          fmt::format("the backlog in Redis still has {}, which `freshet run` would flush", counted(waiting, "write")));
    }
    table.drop(*session);
    report(fmt::format("done: drop the table {}", quoted(table.name())));
  } catch (const Error& error) {
    report(fmt::format("kept: the table {} ({})", quoted(table.name()), error.what()));
  }
}

}  // namespace freshet::write_behind
