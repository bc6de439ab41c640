#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "gateway/io/event_loop.h"
#include "gateway/services.h"

namespace freshet::gateway {

class ServingThread;
struct Commons;
struct Login;

/// The gateway. It serves on threads of its own until it is destroyed, and then gives running requests a moment to end.
class Server {
 public:
  /// It is listening when this returns. Throws Error.
  explicit Server(Services services);
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  // These wait for the loops.
  /// Takes the certificate, and the settings that can change while it runs. Throws ConfigError, having changed nothing.
  void reconfigure(const config::GatewayOptions& options);
  /// While it is false, write-behind writes wait. Returns whether some of them are under way.
  bool allow_deferring(bool allowed);

 private:
  ServingThread& first() { return *threads_.front(); }
  void listen();
  void accept(EventLoop::Accepted connection, const std::optional<model::Level>& level);
  void spread_password(const ServingThread& from, const Login& login);
  void stop();

  Services services_;
  std::unique_ptr<Commons> commons_;
  std::vector<std::unique_ptr<ServingThread>> threads_;  ///< The first one listens.
};

}  // namespace freshet::gateway
