#pragma once

#include <string>
#include <vector>

#include "config/config.h"
#include "db/source.h"
#include "redis/client/connection.h"

// What keeps `run` from working as a config says. These change nothing, and throw Error. Each message has its fix.

namespace freshet::daemon {

/// Throws as Connection does, but ConfigError if the reason is that a gateway is there.
redis::Connection connect_to_redis(const redis::Endpoint& endpoint, Duration timeout = std::chrono::seconds(5));

/// See redis::preflight() and gateway_in_place_of_redis().
std::vector<std::string> redis_problems(const config::Config& config, redis::Connection& connection);

struct BrokenStatement {
  std::string rule;
  std::string message;
  bool by_row_security = false;

  bool operator==(const BrokenStatement&) const = default;
};

enum class Statements : bool { writes, all };

/// The statements that this process would run, and the database does not take. One that a lock blocks is left out.
std::vector<BrokenStatement> broken_statements(const config::Config& config, Statements which);

struct ServingDiagnosis {
  std::vector<std::string> problems;  ///< It cannot work as it should.
  std::vector<std::string> refusals;  ///< Some requests will get an error, and the rest can be served.
  std::vector<std::string> warnings;
};

ServingDiagnosis diagnose_serving(const config::Config& config, db::Source& source, redis::Connection& cache);

}  // namespace freshet::daemon
