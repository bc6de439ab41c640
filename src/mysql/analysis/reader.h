#pragma once

#include "db/sql_template.h"
#include "mysql/analysis/findings.h"

namespace freshet::mysql::analysis {

/// What a statement reads, if the server accepts it. One that is not understood all through has each table that it may
/// name count whole. It throws only what `surroundings.objects` does.
derive::Analysis read_statement(const db::SqlTemplate& sql, const Surroundings& surroundings);

}  // namespace freshet::mysql::analysis
