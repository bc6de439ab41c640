#pragma once

#include <string>

#include "config/config.h"

namespace freshet::config {

/// Whether some rule has this name, or this key.
bool has_rule(const rules::Rules& rules, const std::string& name);

/// The message for a name that none of `rules` has.
std::string no_such_rule(const rules::Rules& rules, const std::string& name);

/// The rule that has this name, or else this key. Throws ConfigError.
const rules::Rule& find_rule(const rules::Rules& rules, const std::string& name);

/// `config` with other rules.
Config with_rules(const Config& config, rules::Rules rules);

/// `config` with only that rule.
Config with_one_rule(const Config& config, const std::string& name);

/// `config` with only the rules' own `on`, for a look at the database that need not read their SQL.
Config without_queries(Config config);

}  // namespace freshet::config
