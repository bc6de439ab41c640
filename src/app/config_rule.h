#pragma once

#include <string>
#include <vector>

#include "app/config_table.h"
#include "rules/rule.h"

namespace freshet::app {

struct RuleContext {
  rules::Dialect dialect = rules::Dialect::postgres;
  bool has_gateway = false;
  std::vector<std::string>& unused;  ///< See Config::unused.
};

/// Reads the [[cache]] tables. Throws ConfigError.
rules::Rules read_rules(const std::vector<Setting>& tables, const RuleContext& context);

/// A setting such as freshness = "within 1s".
protocol::Level read_freshness(const Setting& setting);

}  // namespace freshet::app
