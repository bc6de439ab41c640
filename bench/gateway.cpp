#include <fmt/core.h>

#include <array>
#include <future>
#include <span>

#include "base/text.h"
#include "bench/base_rig.h"
#include "bench/benchmarks.h"
#include "bench/usage.h"
#include "net/reserved_port.h"
#include "os/files.h"
#include "os/poll_until.h"
#include "postgres/client/connection.h"
#include "sandbox/postgres_server.h"

namespace freshet::bench {
namespace {

constexpr int kGatewayClients = 50;
constexpr int kGatewayKeys = 10'000;

// redis-benchmark pads its random numbers to twelve digits.
constexpr std::string_view kGatewayConfig = R"([source]
url = "{}"
[redis]
url = "{}"
[gateway]
listen = "127.0.0.1:{}"
allow_volatile_backlog = true
{}
[[cache]]
key = "item:{{id}}"
on = ["item"]
load = "select name from item where id = :id"
write = "update item set name = :value where id = :id"
write_mode = "{}"
freshness = "within 1s"
ttl = "1h"
)";

constexpr std::string_view kCacheAsideRules = R"([[cache]]
key = "usual:{id}"
on = ["item"]
ttl = "1h"
[[cache]]
key = "strict:{id}"
on = ["item"]
freshness = "within 1s"
ttl = "1h"
)";

/// PostgreSQL with durable commits, Redis, and a gateway whose first rule has all of its keys cached.
class GatewayRig {
 public:
  explicit GatewayRig(bool behind, std::string_view further_rules = {}) {
    database.execute(
        fmt::format("create table item (id bigint primary key, name text);"
                    "insert into item select 1e12 + n, md5(n::text) from generate_series(0, {}) n; analyze item",
                    kGatewayKeys - 1));
    const std::string config = write_config(port, "", behind, further_rules);
    run_freshet({"setup", "-c", config});
    process.emplace(os::ProcessOptions{.arguments = {FRESHET_BINARY, "run", "-c", config}});
    run_freshet({"sync", "-c", config});
    run_freshet({"warm", "item:{id}", "--rate", "1000000", "-c", config});
  }

  /// Returns its path. `settings` are further lines of [gateway].
  std::string write_config(const net::ReservedPort& listen, std::string_view settings, bool behind = false,
                           std::string_view further_rules = {}) const {
    std::string path = directory.path() / fmt::format("{}.toml", listen.number());
    os::write_file(path, fmt::format(kGatewayConfig, database_server.url(), cache_server.url(), listen.number(),
                                     settings, behind ? "behind" : "through")
                             .append(further_rules));
    return path;
  }

  /// How often the table has been read. A session that is idle reports its counts within ten seconds.
  std::int64_t scans() {
    database.execute("set statement_timeout = 0");
    database.execute("select pg_sleep(11), pg_stat_clear_snapshot()");
    return database.query("select seq_scan + idx_scan from pg_stat_user_tables").number(0, 0);
  }

  void require_no_scan_since(std::int64_t before) {
    if (const std::int64_t loads = scans() - before; loads != 0)
      throw Error(fmt::format("{} of the reads were loads", loads));
  }

  sandbox::PostgresServer database_server{{.settings = {"fsync=on", "synchronous_commit=on", "full_page_writes=on"}}};
  sandbox::RedisServer cache_server;
  postgres::Connection database{{.url = database_server.url()}};
  os::TempDirectory directory;
  net::ReservedPort port;
  std::optional<os::Process> process;
};

/// Requests a second. redis-benchmark stops at the first error reply.
double drive(std::uint16_t port, std::int64_t requests, int pipeline, const std::vector<std::string>& command) {
  std::vector<std::string> arguments{"redis-benchmark",
                                     "--csv",
                                     "-p",
                                     std::to_string(port),
                                     "-c",
                                     std::to_string(kGatewayClients),
                                     "-r",
                                     std::to_string(kGatewayKeys),
                                     "-n",
                                     std::to_string(requests),
                                     "-P",
                                     std::to_string(pipeline)};
  arguments.insert(arguments.end(), command.begin(), command.end());
  const os::Finished finished = os::run_program({.arguments = arguments}, kPatience);
  const std::vector<std::string_view> lines = split(trim(finished.out), '\n');
  if (finished.status != 0 || lines.size() != 2) throw Error("redis-benchmark failed: " + finished.err);
  return std::stod(std::string(split(lines[1], '"').at(3)));
}

bool answers(std::uint16_t port) {
  try {
    return redis::Connection({.port = port}).call({"GET", "item:1000000000000"}).type == redis::Reply::Type::bulk;
  } catch (const ConnectionError&) {
    return false;
  }
}

/// Single-row commits a second, from `clients` connections at once.
double commit_rate(const GatewayRig& rig, int clients, Duration period) {
  std::vector<std::unique_ptr<postgres::Connection>> connections;
  while (std::ssize(connections) < clients) {
    connections.push_back(
        std::make_unique<postgres::Connection>(postgres::ConnectOptions{.url = rig.database_server.url()}));
    connections.back()->execute("reset lock_timeout");
  }
  const Instant began = now();
  std::vector<std::future<int>> counts;
  counts.reserve(connections.size());
  for (const auto& connection : connections) {
    counts.push_back(std::async(std::launch::async, [&, row = counts.size()] {
      int count = 0;
      for (; now() < began + period; ++count) {
        const std::size_t id = 1'000'000'000'000 + (row * 199 + static_cast<std::size_t>(count) * 7919) % kGatewayKeys;
        connection->query_often("update item set name = $2 where id = $1", {std::to_string(id), "a value"});
      }
      return count;
    }));
  }
  int total = 0;
  for (std::future<int>& count : counts) total += count.get();
  return total / in_seconds(now() - began);
}

}  // namespace

Figures gateway_hits(const Options& options) {
  GatewayRig rig(false);
  const net::ReservedPort proxy_port;
  const net::ReservedPort statistics_port;
  const std::string proxy_config = rig.directory.path() / "nutcracker.yml";
  os::write_file(proxy_config,
                 fmt::format("pool:\n  listen: 127.0.0.1:{}\n  redis: true\n  servers:\n   - 127.0.0.1:{}:1\n",
                             proxy_port.number(), rig.cache_server.port()));
  const os::Process proxy({.arguments = {"/usr/sbin/nutcracker", "-c", proxy_config, "-a", "127.0.0.1", "-s",
                                         std::to_string(statistics_port.number())}});
  if (!os::poll_until([&] { return answers(proxy_port.number()); }, std::chrono::seconds(10)))
    throw Error("twemproxy did not start");

  const std::int64_t scans_before = rig.scans();
  Figures figures;
  for (const auto& [pipeline, requests, target] : {std::tuple(1, 200'000, 1.1), {32, 1'000'000, 3.5}}) {
    std::array<std::vector<double>, 3> rates;
    const std::array ports{rig.port.number(), proxy_port.number(), rig.cache_server.port()};
    for (int round = 0; round < 2 * options.rounds - 1; ++round) {
      for (std::size_t side = 0; side < ports.size(); ++side) {
        rates[side].push_back(
            drive(ports[side], options.scaled(requests) + 2000, pipeline, {"GET", "item:1__rand_int__"}));
      }
    }
    const std::string name = fmt::format("gateway: `within 1s` hits, pipeline {}", pipeline);
    figures.push_back(rate_figure(name, rates[0], "twemproxy", rates[1], target));
    figures.push_back(rate_figure(name, rates[0], "direct", rates[2], 0));
  }
  rig.require_no_scan_since(scans_before);
  return figures;
}

Figures gateway_threads(const Options& options) {
  struct Side {
    explicit Side(int count) : threads(count) {}

    int threads;
    net::ReservedPort port;
    std::optional<os::Process> process;
    std::vector<double> rates;
    std::vector<double> hits_per_cpu_second;
  };
  GatewayRig rig(false);
  std::array<Side, 3> sides{Side(1), Side(2), Side(4)};
  for (Side& side : sides) {
    const std::string config = rig.write_config(side.port, fmt::format("threads = {}", side.threads));
    side.process.emplace(os::ProcessOptions{.arguments = {FRESHET_BINARY, "run", "-c", config}});
    if (!os::poll_until([&] { return answers(side.port.number()); }, kPatience)) throw Error("a gateway did not start");
  }
  const std::int64_t scans_before = rig.scans();
  Figures figures;
  for (const auto& [pipeline, requests] : {std::pair(1, 200'000), {32, 2'000'000}}) {
    const std::int64_t count = options.scaled(requests) + 2000;
    for (int round = 0; round < 2 * options.rounds - 1; ++round) {
      for (Side& side : sides) {
        const Duration before = cpu_time(side.process->pid());
        side.rates.push_back(drive(side.port.number(), count, pipeline, {"GET", "item:1__rand_int__"}));
        side.hits_per_cpu_second.push_back(static_cast<double>(count) /
                                           in_seconds(cpu_time(side.process->pid()) - before));
      }
    }
    for (const Side& side : std::span(sides).subspan(1)) {
      const std::string name = fmt::format("gateway: {} threads, pipeline {}", side.threads, pipeline);
      figures.push_back(rate_figure(name, side.rates, "one thread", sides[0].rates, 0));
      figures.push_back(rate_figure(name + ", by its CPU time", side.hits_per_cpu_second, "one thread",
                                    sides[0].hits_per_cpu_second, 0));
    }
    for (Side& side : sides) side.rates = side.hits_per_cpu_second = {};
  }
  rig.require_no_scan_since(scans_before);
  return figures;
}

Figures cache_aside(const Options& options) {
  const GatewayRig rig(false, kCacheAsideRules);
  redis::Connection gateway({.port = rig.port.number()}, kPatience);
  for (const std::string_view rule : {"usual", "strict"}) {
    for (std::int64_t id = 1'000'000'000'000; id < 1'000'000'000'000 + kGatewayKeys; ++id) {
      const std::string key = fmt::format("{}:{}", rule, id);
      if (gateway.run(redis::Pipeline().add({"GET", key}).add({"SET", key, "a value"}).add({"GET", key}))
              .back()
              .text.empty())
        throw Error("an answer to a miss is no hit");
    }
  }
  struct Work {
    std::string_view name;
    std::vector<std::string> command;
    std::int64_t requests;
  };
  Figures figures;
  for (const auto& [name, command, requests] : {Work{"default hits", {"GET", "usual:1__rand_int__"}, 100'000},
                                                Work{"`within 1s` hits", {"GET", "strict:1__rand_int__"}, 100'000},
                                                Work{"SETs", {"SET", "usual:1__rand_int__", "a value"}, 30'000}}) {
    for (const auto& [pipeline, times] : {std::pair(1, 1), {32, 5}}) {
      std::vector<double> through;
      std::vector<double> direct;
      for (int round = 0; round < 2 * options.rounds - 1; ++round) {
        const std::int64_t count = options.scaled(requests * times) + 2000;
        through.push_back(drive(rig.port.number(), count, pipeline, command));
        direct.push_back(drive(rig.cache_server.port(), count, pipeline, command));
      }
      figures.push_back(
          rate_figure(fmt::format("cache-aside: {}, pipeline {}", name, pipeline), through, "direct", direct, 0));
    }
  }
  return figures;
}

Figures gateway_near_hits(const Options& options) {
  constexpr std::string_view kRule = R"([[cache]]
key = "near:{id}"
load = "select name from item where id = :id"
freshness = "within 1s"
ttl = "1h"
near = true
)";
  const GatewayRig rig(false, kRule);
  const std::vector<std::string> command{"GET", "near:1__rand_int__"};
  const auto redis_seconds = [&rig] {
    return std::stod(rig.cache_server.info("used_cpu_sys")) + std::stod(rig.cache_server.info("used_cpu_user"));
  };
  drive(rig.port.number(), 200'000, 32, command);

  Figures figures;
  for (const auto& [pipeline, requests] : {std::pair(1, 200'000), {32, 3'000'000}}) {
    const std::array ports{rig.port.number(), rig.cache_server.port()};
    std::array<std::vector<double>, 2> rates;
    std::array<double, 2> seconds{};
    for (int round = 0; round < 2 * options.rounds - 1; ++round) {
      for (std::size_t side = 0; side < ports.size(); ++side) {
        const double before = redis_seconds();
        rates[side].push_back(drive(ports[side], options.scaled(requests) + 2000, pipeline, command));
        seconds[side] += redis_seconds() - before;
      }
    }
    const std::string name = fmt::format("gateway: near hits, pipeline {}", pipeline);
    figures.push_back(rate_figure(name, rates[0], "direct", rates[1], 1));
    figures.push_back({.name = name + ", Redis's CPU time",
                       .value = fmt::format("{:.3f} s", seconds[0]),
                       .peer = fmt::format("direct {:.3f} s", seconds[1]),
                       .ratio = fmt::format("{:.3f}", seconds[0] / seconds[1]),
                       .target = "< 0.05",
                       .met = 20 * seconds[0] < seconds[1]});
  }
  return figures;
}

Figures gateway_connections(const Options& options) {
  const GatewayRig rig(false);
  std::vector<net::Socket> clients;
  std::array<char, 256> buffer{};
  while (std::ssize(clients) < options.scaled(5000)) {
    net::Socket& client = clients.emplace_back(net::Socket::connect("127.0.0.1", rig.port.number(), now() + kPatience));
    for (const std::string_view command : {"CLIENT SETNAME shop\r\n", "GET item:1000000000000\r\n"}) {
      client.send(command, now() + kPatience);
      if (client.receive(buffer, now() + kPatience).starts_with('-')) throw Error("the gateway refused a connection");
    }
  }
  return {
      memory_figure(fmt::format("gateway: {} idle connections", clients.size()), peak_memory(rig.process->pid()), 100)};
}

Figures write_behind(const Options& options) {
  GatewayRig rig(true);
  redis::Connection gateway({.port = rig.port.number()}, kPatience);
  const std::int64_t writes = options.scaled(200'000) + 2000;
  std::array<std::vector<double>, 4> rates;
  for (int round = 0; round < options.rounds; ++round) {
    for (const int pipeline : {1, 32}) {
      const std::string value = fmt::format("round {} pipeline {}", round, pipeline);
      const Instant began = now();
      drive(rig.port.number(), writes, pipeline, {"SET", "item:1__rand_int__", value});
      gateway.call({"FRESHET.FLUSH", "1000000"});
      rates[pipeline == 1 ? 0 : 1].push_back(static_cast<double>(writes) / in_seconds(now() - began));
      if (rig.database.query("select count(*) from item where name = $1", {value}).number(0, 0) <
          std::min<std::int64_t>(writes, kGatewayKeys) / 2) {
        throw Error("the writes are not in SQL");
      }
    }
    rates[2].push_back(commit_rate(rig, 1, Millis(options.scaled(3000))));
    rates[3].push_back(commit_rate(rig, kGatewayClients, Millis(options.scaled(3000))));
  }
  return {rate_figure("write-behind, until all is in SQL", rates[0], "one committer", rates[2], 10),
          rate_figure("write-behind, until all is in SQL", rates[0], "50 committers", rates[3], 0),
          rate_figure("write-behind, pipeline 32", rates[1], "one committer", rates[2], 0)};
}

}  // namespace freshet::bench
