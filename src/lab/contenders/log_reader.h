#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "db/database.h"
#include "lab/contenders/contender.h"

namespace freshet::lab {

/// What a plain change-data-capture consumer does: as soon as the log has a change to the lab's table, it deletes the
/// row's key, or with `refresh` sets it. It reconnects after a failure, and returns when `stop` is requested.
/// Throws FormatError for a row that the lab did not write.
void read_log_plainly(Site& site, const Conditions& conditions, bool refresh,
                      const std::function<std::unique_ptr<db::Database>()>& open, const std::stop_token& stop);

}  // namespace freshet::lab
