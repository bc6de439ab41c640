#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/memory_budget.h"

namespace freshet::net {
class TlsClient;
}  // namespace freshet::net

namespace freshet::redis {

class Topology;

struct Host {
  std::string name;
  std::uint16_t port = 0;

  /// "127.0.0.1:6379" or "[::1]:6379".
  std::string text() const;

  auto operator<=>(const Host&) const = default;
};

/// Where Redis is, and how to log in to it.
struct Endpoint {
  std::string host = "127.0.0.1";
  std::uint16_t port = 6379;
  std::string user;
  std::string password;
  int database = 0;
  std::shared_ptr<const net::TlsClient> tls;
  bool no_touch = false;  ///< Its reads leave what LRU and LFU go by as it is, on a server that can: 7.2 and later.

  /// With Sentinel or a cluster it says where the primaries are, in place of `host` and `port`. Copies share it.
  std::shared_ptr<Topology> topology;
  MemoryBudget* budget = nullptr;  ///< If there is one, replies are charged to it while they arrive.

  /// Reads a URL of one of the forms in docs/redis.md, and the TLS files that it names. Connects to nothing. Throws
  /// ConfigError, which never repeats the URL.
  static Endpoint parse(std::string_view url);

  bool is_cluster() const;

  /// The one server at `server`, with the same login.
  Endpoint at(const Host& server) const;

  /// "127.0.0.1:6379/0", or the hosts of the URL: safe to print.
  std::string address() const;
};

}  // namespace freshet::redis
