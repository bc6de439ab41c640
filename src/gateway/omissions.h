#pragma once

#include <span>
#include <string_view>

#include "gateway/caches.h"
#include "gateway/request_parser.h"
#include "gateway/write_through.h"
#include "redis/backlog.h"

namespace freshet::gateway {

/// Whether `request`, a write to a key of `rule`, is an HSET that Omissions has to look at.
bool omits_fields(const rules::Rule& rule, const Request& request);

/// A hash has no field for a NULL column, so `write` is given NULL for a field that HSET leaves out. This keeps that
/// from erasing a column that has a value, which a client that means to set only some fields would not expect.
/// Thread-safe.
class Omissions {
 public:
  Omissions(Caches& caches, const redis::Endpoint& endpoint, std::string_view name, Duration timeout)
      : caches_(caches), client_(endpoint, timeout), backlog_(name) {}

  /// Throws Refused unless each field that one of `writes` leaves out is a column of `load` that has no value now. It
  /// blocks if there is such a field, and throws Error.
  void require_null(std::span<const RoutedWrite> writes, Instant deadline);

 private:
  void require_null(const RoutedWrite& each, const std::vector<std::string>& omitted, Instant deadline);
  std::optional<protocol::Value> pending_write(std::string_view key);

  Caches& caches_;
  redis::Client client_;
  redis::BacklogKeys backlog_;
};

}  // namespace freshet::gateway
