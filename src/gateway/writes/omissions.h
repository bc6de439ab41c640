#pragma once

#include <span>
#include <string_view>

#include "cache/read_through_cache.h"
#include "cache/write_through.h"
#include "redis/resp/request_parser.h"
#include "redis/store/backlog.h"

namespace freshet::gateway {

/// Whether `request`, a write to a key of `rule`, is an HSET that Omissions has to look at.
bool omits_fields(const rules::Rule& rule, const redis::Request& request);

/// A hash has no field for a NULL column, so `write` is given NULL for a field that HSET leaves out. This keeps that
/// from erasing a column that has a value, which a client that means to set only some fields would not expect.
/// Thread-safe.
class Omissions {
 public:
  Omissions(cache::ReadThroughCache& cache, const redis::Endpoint& endpoint, std::string_view name, Duration timeout)
      : cache_(cache), client_(endpoint, timeout), backlog_(name) {}

  /// Throws Refused unless each field that one of `writes` leaves out is a column of `load` that has no value now. It
  /// blocks if there is such a field, and throws Error.
  void require_null(std::span<const cache::RoutedWrite> writes, Instant deadline);

 private:
  void require_null(const cache::RoutedWrite& each, const std::vector<std::string>& omitted, Instant deadline);
  std::optional<model::Value> pending_write(std::string_view key);

  cache::ReadThroughCache& cache_;
  redis::Client client_;
  redis::BacklogKeys backlog_;
};

}  // namespace freshet::gateway
