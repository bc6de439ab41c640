#include "config/gateway_section.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/host_list.h"
#include "config/rule_section.h"

namespace freshet::config {
namespace {

std::size_t read_buffer_size(const Setting& setting) {
  constexpr std::uint64_t kLeast = 128 * std::uint64_t{1024};
  // Redis hangs up on a longer string, and its links are shared.
  constexpr std::uint64_t kMostRequest = std::uint64_t{512} << 20U;
  const std::uint64_t size = setting.size();
  if (size < kLeast)
    setting.fail(
        fmt::format(R"(`{}` is too small for some clients to connect. Write "128KB" or more.)", setting.name()));
  if (setting.name() == "max_request" && size > kMostRequest)
    setting.fail(R"(`max_request` is over what Redis takes. Write "512MB" or less.)");
  return size;
}

std::vector<LevelPort> read_ports(const Setting& tables, std::uint16_t main_port) {
  std::vector<LevelPort> ports;
  std::set<std::int64_t> taken{main_port};
  for (const Setting& table : tables.list()) {
    const Section section(table, "an entry of `ports`", {"port", "freshness"});
    const Setting port = section.require("port", "Add one, such as port = 6381.");
    const std::int64_t number = port.integer(1, 65'535);
    if (!taken.insert(number).second) port.fail("the gateway has this port already. Choose another.");
    ports.push_back({static_cast<std::uint16_t>(number),
                     read_freshness(section.require("freshness", R"(Add one, such as freshness = "latest".)"))});
  }
  return ports;
}

}  // namespace

Listen read_listen(const Setting& setting, std::uint16_t usual_port) {
  const std::string_view address = setting.word();
  const std::optional<HostAndPort> parts = split_port(address);
  if (!parts || parts->host.empty() || address.find_first_of("/@ ") != std::string_view::npos) {
    setting.fail(fmt::format(R"(`listen` is not a host and a port. Write one such as "127.0.0.1:{}".)", usual_port));
  }
  return {.host = std::string(parts->host), .port = parts->port};
}

GatewayOptions read_gateway_section(const Setting& table) {
  const Section section(table, "[gateway]",
                        {"listen", "ports", "tls_certificate", "tls_key", "allow_unauthenticated", "max_connections",
                         "max_request", "max_output", "max_memory", "max_load", "max_backlog", "wait_replicas",
                         "allow_volatile_backlog", "sql_connections", "timeout", "threads"});
  GatewayOptions options;
  if (const auto listen = section.find("listen")) options.listen = read_listen(*listen, options.listen.port);
  if (const auto ports = section.find("ports")) options.ports = read_ports(*ports, options.listen.port);
  if (section.find("tls_certificate") || section.find("tls_key")) {
    constexpr std::string_view kBoth = "TLS takes both tls_certificate and tls_key.";
    options.listen.tls_certificate = section.require("tls_certificate", kBoth).path();
    options.listen.tls_key = section.require("tls_key", kBoth).path();
  }
  if (const auto allow = section.find("allow_unauthenticated")) options.allow_unauthenticated = allow->boolean();
  if (const auto count = section.find("threads")) options.threads = static_cast<std::size_t>(count->integer(1, 256));
  if (const auto most = section.find("max_connections"))
    options.max_connections = static_cast<std::size_t>(most->integer(1, 1'000'000));
  if (const auto most = section.find("max_request")) options.max_request = read_buffer_size(*most);
  if (const auto most = section.find("max_output")) options.max_output = read_buffer_size(*most);
  options.max_memory = std::max(options.max_memory, 3 * std::max(options.max_request, options.max_output));
  if (const auto most = section.find("max_memory")) options.max_memory = read_buffer_size(*most);
  if (const auto most = section.find("max_load")) options.max_load = most->size();
  if (const auto most = section.find("max_backlog")) options.max_backlog = most->size();
  if (const auto count = section.find("wait_replicas"))
    options.wait_replicas = static_cast<std::uint32_t>(count->integer(0, 100));
  if (const auto allow = section.find("allow_volatile_backlog")) options.allow_volatile_backlog = allow->boolean();
  if (const auto count = section.find("sql_connections"))
    options.sql_connections = static_cast<std::size_t>(count->integer(1, 256));
  if (const auto timeout = section.find("timeout")) {
    options.timeout = timeout->duration();
    if (options.timeout < Millis(100) || options.timeout > std::chrono::minutes(10))
      timeout->fail(R"(`timeout` is out of range. Write from "100ms" to "10m".)");
  }
  return options;
}

}  // namespace freshet::config
