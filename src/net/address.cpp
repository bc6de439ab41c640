#include "net/address.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>

#include <cerrno>
#include <cstring>
#include <future>
#include <memory>
#include <system_error>
#include <thread>

#include "base/error.h"

namespace freshet::net {
namespace {

struct Lookup {
  int status = 0;
  std::vector<Address> addresses;
};

Lookup look_up(const std::string& host, std::uint16_t port, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  Lookup lookup{.status = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first)};
  if (lookup.status != 0) return lookup;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    Address& address = lookup.addresses.emplace_back();
    std::memcpy(&address.storage, entry->ai_addr, entry->ai_addrlen);
    address.size = entry->ai_addrlen;
  }
  return lookup;
}

// getaddrinfo() takes no deadline and cannot be interrupted, so it gets a thread that can be left behind.
Lookup look_up_name(const std::string& host, std::uint16_t port, Instant deadline) {
  std::packaged_task<Lookup()> task([host, port] { return look_up(host, port, 0); });
  std::future<Lookup> answer = task.get_future();
  std::thread thread(std::move(task));
  if (answer.wait_until(deadline) == std::future_status::timeout) {
    thread.detach();
    throw ConnectionError("the host name was not resolved in time");
  }
  thread.join();
  return answer.get();
}

}  // namespace

std::uint16_t Address::port() const {
  return ntohs(storage.ss_family == AF_INET6 ? reinterpret_cast<const sockaddr_in6*>(&storage)->sin6_port
                                             : reinterpret_cast<const sockaddr_in*>(&storage)->sin_port);
}

Descriptor Address::open_socket() const {
  Descriptor socket(::socket(storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) throw ConnectionError(std::system_category().message(errno));
  return socket;
}

std::vector<Address> resolve(const std::string& host, std::uint16_t port, Instant deadline) {
  Lookup lookup = look_up(host, port, AI_NUMERICHOST);
  if (lookup.status != 0) lookup = look_up_name(host, port, deadline);
  if (lookup.status != 0) {
    throw ConnectionError(fmt::format("the host name cannot be resolved ({})", ::gai_strerror(lookup.status)));
  }
  return std::move(lookup.addresses);
}

}  // namespace freshet::net
