#pragma once

#include <stop_token>
#include <vector>

#include "audit/compare/batch_comparator.h"
#include "audit/decoders/decoders.h"
#include "audit/options.h"
#include "config/config.h"

namespace freshet::audit {

/// Throws ConfigError.
config::Config one_line_config(const OneLineRule& given);

/// The routes of a config's rules, by the database's schema. Throws Error.
rules::Router route_config(const config::Config& config, const std::stop_token& stop = {});

/// The same for one_line_config(). If `will_repair`, it refuses to guess at what a placeholder matches.
rules::Router route_one_line(const config::Config& config, bool will_repair);

/// For each rule, whether `names` has it, or is empty. Throws ConfigError.
std::vector<bool> choose_rules(const rules::Rules& rules, const std::vector<std::string>& names);

/// An audit's connections: to the primary, to each shard and to each decoder. Each is opened at its first use.
class AuditServers {
 public:
  /// `timeout` is for a batch of loads.
  AuditServers(const config::Config& config, RateLimiter limiter, Millis timeout);

  Keyspace& keyspace() { return keyspace_; }
  CompareBatch compare_batch() { return std::ref(comparator_); }

 private:
  Keyspace keyspace_;
  std::unique_ptr<db::LoadServers> database_;
  Decoders decoders_;
  BatchComparator comparator_;
};

}  // namespace freshet::audit
