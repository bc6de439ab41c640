#include "net/local_address.h"

#include <ifaddrs.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

namespace freshet::net {
namespace {

/// An address without its port. One of IPv4 is in the form that IPv6 gives it.
struct Ip {
  static constexpr std::size_t kV4At = 12;
  std::array<unsigned char, 16> bytes{};

  explicit Ip(const sockaddr* address) {
    if (address->sa_family == AF_INET6) {
      std::memcpy(bytes.data(), &reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr, bytes.size());
      return;
    }
    bytes[kV4At - 2] = bytes[kV4At - 1] = 0xff;
    std::memcpy(&bytes[kV4At], &reinterpret_cast<const sockaddr_in*>(address)->sin_addr, bytes.size() - kV4At);
  }

  bool is_zero(std::size_t from, std::size_t to) const {
    return std::all_of(bytes.begin() + from, bytes.begin() + to, [](unsigned char byte) { return byte == 0; });
  }
  bool is_v4() const { return is_zero(0, kV4At - 2) && bytes[kV4At - 2] == 0xff && bytes[kV4At - 1] == 0xff; }
  bool is_any() const { return is_zero(is_v4() ? kV4At : 0, bytes.size()); }

  /// Linux takes a connection to "any address" for one to the loopback address.
  Ip as_target() const {
    Ip target = *this;
    if (is_any() && is_v4()) target.bytes[kV4At] = IN_LOOPBACKNET;
    if (is_any()) target.bytes.back() = 1;
    return target;
  }

  bool operator==(const Ip&) const = default;
};

}  // namespace

bool is_local(const Address& address) {
  const Ip ip = Ip(address.get()).as_target();
  if (ip.is_v4() ? ip.bytes[Ip::kV4At] == IN_LOOPBACKNET : ip.is_zero(0, 15) && ip.bytes.back() == 1) return true;
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return false;
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const sockaddr* own = entry->ifa_addr;
    if (own != nullptr && (own->sa_family == AF_INET || own->sa_family == AF_INET6) && Ip(own) == ip) return true;
  }
  return false;
}

bool reaches(const Address& target, const Address& listener) {
  if (target.port() != listener.port()) return false;
  const Ip to = Ip(target.get()).as_target();
  const Ip on = Ip(listener.get());
  return on.is_any() ? (to.is_v4() || !on.is_v4()) && is_local(target) : to == on;
}

}  // namespace freshet::net
