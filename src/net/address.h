#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.h"
#include "net/descriptor.h"

namespace freshet::net {

/// An IPv4 or IPv6 address with its port.
struct Address {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  std::uint16_t port() const;

  /// A TCP socket of this address's family, non-blocking and closed on exec. Throws ConnectionError.
  Descriptor open_socket() const;
};

/// The addresses of `host`, which is a name or a numeric address without brackets: at least one, the best first.
/// Throws ConnectionError, also if the resolver has not answered by `deadline`.
std::vector<Address> resolve(const std::string& host, std::uint16_t port, Instant deadline);

}  // namespace freshet::net
