#pragma once

#include <memory>
#include <string>

#include "db/source.h"
#include "mysql/client/connection.h"
#include "rules/rule.h"

namespace freshet::mysql {

/// `name` is the follower's. `rules` must outlive the result. Throws ConnectionError or ConfigError.
std::unique_ptr<db::Source> open_source(const ConnectOptions& connect, const std::string& name,
                                        const rules::Rules& rules);

}  // namespace freshet::mysql
