#pragma once

#include <memory>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "gateway/io/event_loop.h"
#include "gateway/services.h"

namespace freshet::gateway {

class Session;
struct WorkerContext;

/// The gateway. It serves on threads of its own until it is destroyed, and then gives running requests a moment to end.
class Server {
 public:
  /// It is listening when this returns. Throws Error.
  explicit Server(Services services);
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  // These wait for the loop.
  /// Takes the certificate, and the settings that can change while it runs. Throws ConfigError, having changed nothing.
  void reconfigure(const config::GatewayOptions& options);
  /// While it is false, write-behind writes wait. Returns whether some of them are under way.
  bool allow_deferring(bool allowed);

 private:
  template <class Work>
  auto on_loop(Work work);
  void accept(const std::shared_ptr<Transport>& transport, const std::optional<model::Level>& level);
  void tick();
  void watch_primaries();
  void wind_down();
  void stop_once_sent(std::vector<std::shared_ptr<Transport>> streams, Instant deadline);

  Services services_;
  std::unique_ptr<EventLoop> loop_;
  std::unique_ptr<WorkerContext> context_;
  std::unordered_map<Session*, std::shared_ptr<Session>> sessions_;
  std::thread thread_;
};

}  // namespace freshet::gateway
