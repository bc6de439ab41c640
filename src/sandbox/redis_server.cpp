#include "sandbox/redis_server.h"

#include <fmt/core.h>

#include <cstdlib>
#include <utility>

#include "base/text.h"
#include "os/files.h"
#include "os/poll_until.h"
#include "redis/client/connection.h"
#include "redis/store/commands.h"

namespace freshet::sandbox {
namespace {

constexpr std::chrono::seconds kRedisPatience(60);

std::string redis_program() {
  const char* variable = std::getenv("FRESHET_REDIS_SERVER");
  return variable != nullptr && *variable != '\0' ? variable : "redis-server";
}

std::int64_t replication_offset(const RedisServer& server) {
  return parse_integer<std::int64_t>(server.info("master_repl_offset")).value_or(0);
}

}  // namespace

RedisServer::RedisServer(RedisOptions options) : options_(std::move(options)) {
  start();
}

std::string RedisServer::url(int database) const {
  return fmt::format("redis://127.0.0.1:{}/{}", port(), database);
}

void RedisServer::start() {
  const auto command = [this](std::uint16_t port) {
    std::vector<std::string> arguments{redis_program()};
    if (!options_.config.empty()) {
      const std::filesystem::path file = server_.directory() / "redis.conf";
      if (!std::filesystem::exists(file)) os::write_file(file, options_.config);
      arguments.push_back(file);
    }
    arguments.insert(arguments.end(), {"--save", "", "--repl-diskless-sync-delay", "0"});
    arguments.insert(arguments.end(), options_.arguments.begin(), options_.arguments.end());
    arguments.insert(arguments.end(),
                     {"--bind", "127.0.0.1", "--port", std::to_string(port), "--loglevel", "notice", "--logfile", ""});
    return os::ProcessOptions{.arguments = std::move(arguments)};
  };
  server_.start(command, [](pid_t /*pid*/, std::string_view log) {
    return log.find("Ready to accept connections") != std::string_view::npos ||
           log.find("Sentinel ID is") != std::string_view::npos;
  });
}

redis::Reply RedisServer::call(std::initializer_list<std::string_view> command) const {
  return redis::Connection(redis::Endpoint::parse(url()), kRedisPatience).call(command);
}

std::string RedisServer::info(std::string_view field) const {
  return redis::info_field(call({"INFO"}).text, field);
}

void RedisServer::hold_replication() const {
  // Pausing the replica would not do: the commands would wait in its socket.
  call({"CONFIG", "SET", "masteruser", "nobody", "masterauth", "wrong"});
  call({"CLIENT", "KILL", "TYPE", "master"});
}

void RedisServer::release_replication() const {
  call({"CONFIG", "SET", "masteruser", "", "masterauth", ""});
}

void RedisServer::catch_up_with(const RedisServer& primary) const {
  const std::int64_t offset = replication_offset(primary);
  const auto has_caught_up = [&] {
    try {
      return info("master_port") == std::to_string(primary.port()) && info("master_link_status") == "up" &&
             replication_offset(*this) >= offset;
    } catch (const Error&) {
      return false;  // It is loading the primary's snapshot, or Sentinel has closed its clients' connections.
    }
  };
  if (!os::poll_until(has_caught_up, kRedisPatience)) {
    throw Error(fmt::format("A Redis replica did not catch up. Its log:\n{}", log()));
  }
}

}  // namespace freshet::sandbox
