#include "net/socket.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "net/address.h"

namespace freshet::net {
namespace {

[[noreturn]] void throw_socket_error(int code) {
  throw ConnectionError(std::system_category().message(code));
}

bool worth_retrying(int code) {
  return code == EAGAIN || code == EINTR;
}

void set_option(const Descriptor& socket, int level, int option, int value) {
  if (::setsockopt(socket.get(), level, option, &value, sizeof value) != 0) throw_socket_error(errno);
}

Descriptor connect_to(const Address& address, Instant deadline) {
  Descriptor socket = address.open_socket();
  if (::connect(socket.get(), address.get(), address.size) == 0) return socket;
  if (errno != EINPROGRESS) throw_socket_error(errno);
  if (!wait_for_events(socket, POLLOUT, deadline)) throw ConnectionError("no answer in time");
  int code = 0;
  socklen_t size = sizeof code;
  if (::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &code, &size) != 0) throw_socket_error(errno);
  if (code != 0) throw_socket_error(code);
  return socket;
}

}  // namespace

bool wait_for_events(const Descriptor& descriptor, short events, Instant deadline) {
  pollfd request{.fd = descriptor.get(), .events = events};
  do {
    const int ready = ::poll(&request, 1, millis_until(deadline));
    if (ready > 0) return true;
    if (ready < 0 && errno != EINTR) throw_socket_error(errno);
  } while (now() < deadline);
  return false;
}

Socket Socket::connect(const std::string& host, std::uint16_t port, Instant deadline) {
  const std::vector<Address> addresses = resolve(host, port, deadline);
  auto untried = std::ssize(addresses);
  for (auto address = addresses.begin();; ++address) {
    // Each gets a share of the time, so that an address that drops packets does not use up the others' turns.
    const Instant start = now();
    try {
      return Socket(connect_to(*address, start + (deadline - start) / untried));
    } catch (const ConnectionError&) {
      if (--untried == 0) throw;
    }
  }
}

Socket::Socket(Descriptor descriptor) : descriptor_(std::move(descriptor)) {
  set_option(descriptor_, IPPROTO_TCP, TCP_NODELAY, 1);
  // The system's default is two hours, long after a firewall has forgotten an idle connection.
  set_option(descriptor_, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(descriptor_, IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set_option(descriptor_, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set_option(descriptor_, IPPROTO_TCP, TCP_KEEPCNT, 3);
}

void Socket::secure(const TlsClient& client, const std::string& host, Instant deadline) {
  tls_.emplace(client.session_for(host), descriptor_);
  while (const short events = tls_->shake_hands()) {
    if (now() >= deadline || !wait_for_events(descriptor_, events, deadline))
      throw ConnectionError("no answer in time");
  }
}

void Socket::send(std::string_view bytes, Instant deadline) {
  bytes.remove_prefix(try_send(bytes));
  while (!bytes.empty()) {
    wait(Ready::to_send, deadline);
    bytes.remove_prefix(try_send(bytes));
  }
}

void Socket::send_end() {
  if (::shutdown(descriptor_.get(), SHUT_WR) != 0) throw_socket_error(errno);
}

std::string_view Socket::receive(std::span<char> buffer, Instant deadline) {
  std::string_view received;
  while (received.empty()) {
    wait(Ready::to_receive, deadline);
    received = try_receive(buffer);
  }
  return received;
}

std::size_t Socket::try_send(std::string_view bytes) {
  if (tls_) return tls_->try_send(bytes);
  const ssize_t count = ::send(descriptor_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count >= 0) return static_cast<std::size_t>(count);
  if (!worth_retrying(errno)) throw_socket_error(errno);
  return 0;
}

std::string_view Socket::try_receive(std::span<char> buffer) {
  if (tls_) return tls_->try_receive(buffer);
  const ssize_t count = ::recv(descriptor_.get(), buffer.data(), buffer.size(), 0);
  if (count > 0) return {buffer.data(), static_cast<std::size_t>(count)};
  if (count == 0) throw ConnectionError("the other side closed the connection");
  if (!worth_retrying(errno)) throw_socket_error(errno);
  return {};
}

void Socket::wait_to_receive(const Descriptor& other, Instant deadline) {
  if (tls_ && tls_->has_pending()) return;
  std::array requests{pollfd{.fd = descriptor_.get(), .events = POLLIN}, pollfd{.fd = other.get(), .events = POLLIN}};
  if (::poll(requests.data(), requests.size(), millis_until(deadline)) < 0 && errno != EINTR) throw_socket_error(errno);
}

void Socket::wait(Ready ready, Instant deadline) {
  if (tls_ && ready != Ready::to_send && tls_->has_pending()) return;
  const int events = (ready == Ready::to_send ? 0 : POLLIN) | (ready == Ready::to_receive ? 0 : POLLOUT);
  // The clock is read first, or a peer that never stops talking would outlast any deadline.
  if (now() >= deadline || !wait_for_events(descriptor_, static_cast<short>(events), deadline)) {
    throw ConnectionError("no answer in time");
  }
}

}  // namespace freshet::net
