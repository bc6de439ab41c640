#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <string>
#include <utility>

#include "base/error.h"
#include "net/reserved_port.h"
#include "net/socket.h"

namespace freshet::support {

/// Accepts TCP connections on a free port. Throws ConnectionError.
class Listener {
 public:
  explicit Listener(const std::string& host = "127.0.0.1") : port_(host) {
    if (::listen(port_.socket().get(), SOMAXCONN) != 0) throw ConnectionError("cannot listen");
  }

  std::uint16_t port() const { return port_.number(); }

  net::Socket accept(Instant deadline) const {
    while (net::wait_for_events(port_.socket(), POLLIN, deadline)) {
      net::Descriptor accepted(::accept4(port_.socket().get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (accepted) return net::Socket(std::move(accepted));
    }
    throw ConnectionError("nobody connected in time");
  }

 private:
  net::ReservedPort port_;
};

}  // namespace freshet::support
