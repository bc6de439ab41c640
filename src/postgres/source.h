#pragma once

#include <memory>
#include <string>

#include "db/shape_query.h"
#include "db/source.h"
#include "postgres/client/connection.h"
#include "postgres/replication/slot.h"
#include "rules/rule.h"

namespace freshet::postgres {

/// `name` is the follower's. `rules` must outlive the result. Throws ConnectionError or ConfigError.
std::unique_ptr<db::Source> open_source(const ConnectOptions& connect, const std::string& name,
                                        const rules::Rules& rules, Retention retention,
                                        std::shared_ptr<const db::MemoSettings> memo = nullptr);

}  // namespace freshet::postgres
