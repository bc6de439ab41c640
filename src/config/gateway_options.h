#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/level.h"

namespace freshet::config {

struct Listen {
  std::string host = "127.0.0.1";
  std::uint16_t port = 6380;
  std::string tls_certificate;  ///< PEM files. Both are empty for no TLS.
  std::string tls_key;

  bool operator==(const Listen&) const = default;
};

/// A further port on the gateway's address, whose connections begin at a level.
struct LevelPort {
  std::uint16_t port = 0;
  model::Level level;

  bool operator==(const LevelPort&) const = default;
};

/// The config's [gateway].
struct GatewayOptions {
  Listen listen;
  std::vector<LevelPort> ports;
  bool allow_unauthenticated = false;  ///< On an address that other machines can reach.
  std::optional<std::size_t> threads;  ///< By default Cores::default_threads().
  std::size_t max_connections = 10'000;
  std::size_t max_request = std::size_t{64} << 20U;
  std::size_t max_output = std::size_t{128} << 20U;
  std::size_t max_memory = std::size_t{512} << 20U;  ///< For all requests, replies and loaded rows together.
  std::size_t max_load = std::size_t{32} << 20U;
  std::size_t near_memory = std::size_t{64} << 20U;  ///< For the copies of the rules that have `near`.
  std::uint64_t max_backlog = std::uint64_t{256} << 20U;
  std::optional<std::uint32_t> wait_replicas;  ///< By default one, whenever Redis has a replica.
  bool allow_volatile_backlog = false;         ///< On a Redis with no AOF and no replica.
  std::size_t sql_connections = 16;            ///< For loads, and as many again for writes.
  Millis timeout = std::chrono::seconds(5);
};

}  // namespace freshet::config
