#include "net/listener.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "net/address.h"

namespace freshet::net {
namespace {

[[noreturn]] void throw_cannot(std::string_view action) {
  throw ConnectionError(fmt::format("Cannot {}: {}.", action, std::system_category().message(errno)));
}

}  // namespace

ReservedPort::ReservedPort(const std::string& host) {
  Address address = resolve(host, 0, now() + std::chrono::seconds(5)).front();
  socket_ = address.open_socket();
  const int on = 1;
  if (::setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      ::bind(socket_.get(), address.get(), address.size) != 0 ||
      ::getsockname(socket_.get(), address.get(), &address.size) != 0) {
    throw_cannot("find a free port");
  }
  number_ = address.port();
}

std::uint16_t free_port() {
  return ReservedPort().number();
}

Listener::Listener(const std::string& host) : port_(host) {
  if (::listen(port_.socket_.get(), SOMAXCONN) != 0) throw_cannot("listen");
}

// NOLINTNEXTLINE(readability-make-member-function-const): it takes a connection off the queue.
Socket Listener::accept(Instant deadline) {
  while (wait_for_events(port_.socket_, POLLIN, deadline)) {
    Descriptor accepted(::accept4(port_.socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (accepted) return Socket(std::move(accepted));
    if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) throw_cannot("accept a connection");
  }
  throw ConnectionError(fmt::format("Nobody connected to port {} in time.", port()));
}

}  // namespace freshet::net
