#pragma once

#include <string>
#include <vector>

#include "config/table.h"
#include "rules/rule.h"

namespace freshet::config {

struct RuleContext {
  db::Dialect dialect = db::Dialect::postgres;
  bool has_gateway = false;
  std::vector<std::string>& unused;  ///< See Config::unused.
};

/// Reads the [[cache]] tables. Throws ConfigError.
rules::Rules read_rules(const std::vector<Setting>& tables, const RuleContext& context);

/// A setting such as freshness = "within 1s".
model::Level read_freshness(const Setting& setting);

/// The settings of these names, which [memo] has too.
std::vector<std::string> read_ignore(const Section& section);
rules::Functions read_functions(const Section& section);

}  // namespace freshet::config
