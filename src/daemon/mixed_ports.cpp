#include "daemon/mixed_ports.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "net/local_address.h"
#include "redis/client/connection.h"
#include "redis/client/topology.h"

namespace freshet::daemon {
namespace {

constexpr Duration kProbeWithin = std::chrono::seconds(1);

struct OwnPort {
  std::string_view section;
  redis::Host where;
};

std::vector<OwnPort> own_ports(const config::Config& config) {
  std::vector<OwnPort> ports;
  if (config.gateway) {
    const config::Listen& listen = config.gateway->listen;
    ports.push_back({"[gateway]", {listen.host, listen.port}});
    for (const config::LevelPort& more : config.gateway->ports)
      ports.push_back({"[gateway]", {listen.host, more.port}});
  }
  if (config.http) ports.push_back({"[http]", {config.http->host, config.http->port}});
  return ports;
}

std::vector<redis::Host> known_hosts(const redis::Endpoint& endpoint) {
  if (!endpoint.topology) return {{endpoint.host, endpoint.port}};
  std::vector<redis::Host> hosts = endpoint.topology->seeds();
  if (const std::shared_ptr<const redis::Layout> layout = endpoint.topology->known_layout())
    std::ranges::transform(layout->nodes, std::back_inserter(hosts), &redis::Node::host);
  return hosts;
}

std::vector<net::Address> addresses_of(const redis::Host& host) try {
  return net::resolve(host.name, host.port, now() + kProbeWithin);
} catch (const ConnectionError&) {
  return {};
}

/// Redis says that it does not know a command even before a login, so no password goes to whatever is there.
bool is_redis_at(const redis::Host& host) try {
  const Instant deadline = now() + kProbeWithin;
  net::Socket socket = net::Socket::connect(host.name, host.port, deadline);
  socket.send("FRESHET.FRESHNESS\r\n", deadline);
  std::array<char, 64> buffer{};
  return socket.receive(buffer, deadline).starts_with("-ERR unknown command");
} catch (const ConnectionError&) {
  return false;
}

bool takes_port_of(const redis::Host& listener, const redis::Host& server) {
  if (listener.port != server.port) return false;
  const std::vector<net::Address> own = addresses_of(listener);
  const std::vector<net::Address> targets = addresses_of(server);
  if (own.empty()) return false;
  if (std::ranges::any_of(targets, [&](const net::Address& target) { return net::reaches(target, own.front()); }))
    return true;
  // Redis may listen on more of this machine's addresses than the one in its URL.
  return net::is_local(own.front()) && std::ranges::any_of(targets, net::is_local) && is_redis_at(listener);
}

bool share_a_port(const redis::Host& one, const redis::Host& other) {
  if (one.port != other.port) return false;
  const std::vector<net::Address> first = addresses_of(one);
  const std::vector<net::Address> second = addresses_of(other);
  return !first.empty() && !second.empty() && (net::reaches(first[0], second[0]) || net::reaches(second[0], first[0]));
}

}  // namespace

std::vector<std::string> port_clashes(const config::Config& config) {
  std::vector<std::string> clashes;
  const std::vector<OwnPort> ports = own_ports(config);
  const std::vector<redis::Host> servers = ports.empty() ? std::vector<redis::Host>() : known_hosts(config.redis);
  for (const OwnPort& own : ports) {
    const bool is_gateway = own.section == "[gateway]";
    const auto server = std::ranges::find_if(servers, std::bind_front(takes_port_of, own.where));
    if (server != servers.end()) {
      clashes.push_back(fmt::format(
          "{} would listen on {}, but by `url` under [redis], Redis is at {}. They cannot have the same port. {}",
          own.section, own.where.text(), server->text(),
          is_gateway ? "Put Redis's own address in `url`, give the gateway another port, and point only your "
                       "applications at that."
                     : "Give [http] another port."));
    } else if (is_gateway && config.http && share_a_port(own.where, ports.back().where)) {
      clashes.push_back(fmt::format("[gateway] and [http] would both listen on {}. Give one of them another port.",
                                    own.where.text()));
    }
  }
  return clashes;
}

// On a connection of its own, since some proxies hang up at a command that they do not know.
std::string gateway_in_place_of_redis(const redis::Endpoint& endpoint) try {
  redis::Endpoint server = endpoint.at({endpoint.host, endpoint.port});
  server.database = 0;
  const redis::Reply reply = redis::Connection(server, kProbeWithin)
                                 .exchange(redis::Pipeline().add({"FRESHET.FRESHNESS"}), now() + kProbeWithin)
                                 .front();
  if (reply.type != redis::Reply::Type::bulk) return {};
  return fmt::format(
      "{} is a Freshet gateway, and not Redis. Freshet's own deletes must go straight to Redis. Put Redis's address in "
      "`url` under [redis], and point only your applications at the gateway.",
      redis::Host{server.host, server.port}.text());
} catch (const Error&) {
  return {};
}

}  // namespace freshet::daemon
