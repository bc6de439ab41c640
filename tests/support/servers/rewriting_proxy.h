#pragma once

#include <functional>
#include <list>
#include <string>
#include <thread>

#include "support/base_deployment.h"
#include "support/servers/listener.h"

namespace freshet::support {

/// Passes connections on to a loopback port, and changes what their clients send. With it, a server that can be
/// installed plays one that cannot.
class RewritingProxy {
 public:
  /// It gets the bytes as they arrive, which for a short request is all at once. Each connection has a copy of it.
  using Rewrite = std::function<std::string(std::string_view)>;

  RewritingProxy(std::uint16_t target, Rewrite rewrite)
      : thread_([this, target, rewrite = std::move(rewrite)](const std::stop_token& stop) {
          std::list<std::jthread> links;
          while (!stop.stop_requested()) {
            if (auto client = try_accept()) links.emplace_back(relay, std::move(*client), target, rewrite);
          }
        }) {}

  std::uint16_t port() const { return listener_.port(); }

  /// Puts `next` in place of `old`.
  static Rewrite replacing(const std::string& old, const std::string& next) {
    return [old, next](std::string_view bytes) {
      std::string text(bytes);
      for (std::size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + next.size()))
        text.replace(at, old.size(), next);
      return text;
    };
  }

 private:
  std::optional<net::Socket> try_accept() const {
    try {
      return listener_.accept(now() + Millis(20));
    } catch (const ConnectionError&) {
      return std::nullopt;
    }
  }

  static void relay(const std::stop_token& stop, net::Socket client, std::uint16_t target, const Rewrite& rewrite) {
    std::vector<char> buffer(std::size_t{1} << 16U);
    try {
      net::Socket server = net::Socket::connect("127.0.0.1", target, now() + kPatience);
      while (sleep_unless_stopped(Millis(1), stop)) {
        server.send(rewrite(client.try_receive(buffer)), now() + kPatience);
        client.send(server.try_receive(buffer), now() + kPatience);
      }
    } catch (const ConnectionError&) {
      return;  // One side has closed, and now the other is.
    }
  }

  Listener listener_;
  std::jthread thread_;
};

}  // namespace freshet::support
