#pragma once

#include <string>

#include "config/config.h"
#include "db/source.h"

namespace freshet::write_behind {

// The table in which write-behind keeps its marks. These throw Error.

/// Whether the config has a gateway that takes writes for later.
bool writes_behind(const config::Config& config);

/// With its fix; empty if the table is ready.
std::string flush_table_problem(const config::Config& config);

/// Both do nothing for a config without write-behind.
void set_up_flush_table(const config::Config& config, const db::Report& report);
std::string flush_table_script(const config::Config& config);

/// Keeps the table while there is a backlog, part of which would otherwise be applied twice.
void tear_down_flush_table(const config::Config& config, const db::Report& report);

}  // namespace freshet::write_behind
