#pragma once

#include <functional>

#include "db/database.h"
#include "support/base_deployment.h"

namespace freshet::support {

struct SampleDatabase {
  const BaseDeployment& servers;
  std::function<std::vector<db::Values>(const std::string& statements)> sql;
  std::function<std::string(std::size_t round)> next_transaction;  ///< It begins one, and does not commit it.
};

/// Follows the ten caches of Pagila or Sakila both by their hand-written `on` and by their SQL alone. Fails the test if
/// the latter leaves a key stale, or makes over twice as many needless drops.
void compare_sample_rules(const SampleDatabase& sample, std::size_t rounds);

}  // namespace freshet::support
