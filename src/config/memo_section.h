#pragma once

#include "config/table.h"
#include "db/shape_query.h"

namespace freshet::config {

/// Throws ConfigError.
db::MemoSettings read_memo_section(const Setting& table, db::Dialect dialect);

}  // namespace freshet::config
