#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/time.h"
#include "monitor/http/http.h"

namespace freshet::monitor {

struct HttpLimits {
  static constexpr std::size_t kWorkers = 3;     ///< For HttpResponse::later, and as many for the slow.
  static constexpr std::size_t kMostLater = 12;  ///< Running or waiting, of each kind.
  static constexpr std::size_t kUnsentBytes = std::size_t{32} << 20U;  ///< Of all responses. Past it the oldest go.

  std::size_t connections = 64;  ///< One more takes the place of the oldest.
  Duration connection_time = std::chrono::seconds(15);
};

/// Answers one request on each connection, on one thread of its own, until it is destroyed. It waits for no client, so
/// one that is slow or silent delays no other.
class HttpServer {
 public:
  /// It is listening when this returns. `handler` must not wait. Throws ConnectionError.
  HttpServer(const std::string& host, std::uint16_t port, HttpHandler handler, const HttpLimits& limits = {});
  ~HttpServer();

  std::uint16_t port() const { return port_; }

 private:
  class Loop;

  std::unique_ptr<Loop> loop_;
  std::uint16_t port_ = 0;
};

}  // namespace freshet::monitor
