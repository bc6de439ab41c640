#pragma once

#include <memory>
#include <string>

#include "postgres/connection.h"
#include "postgres/slot.h"
#include "protocol/source.h"
#include "rules/rule.h"

namespace freshet::postgres {

/// `name` is the follower's. `rules` must outlive the result. Throws ConnectionError or ConfigError.
std::unique_ptr<protocol::Source> open_source(const ConnectOptions& connect, const std::string& name,
                                              const rules::Rules& rules, Retention retention);

}  // namespace freshet::postgres
