#include "sandbox/redis_server.h"

#include <fmt/core.h>

#include <utility>

namespace freshet::sandbox {

RedisServer::RedisServer(RedisOptions options) : options_(std::move(options)) {
  start();
}

std::string RedisServer::url(int database) const {
  return fmt::format("redis://127.0.0.1:{}/{}", port(), database);
}

void RedisServer::start() {
  const auto command = [this](std::uint16_t port) {
    std::vector<std::string> arguments{"redis-server", "--save", ""};
    arguments.insert(arguments.end(), options_.arguments.begin(), options_.arguments.end());
    arguments.insert(arguments.end(),
                     {"--bind", "127.0.0.1", "--port", std::to_string(port), "--loglevel", "notice", "--logfile", ""});
    return ProcessOptions{.arguments = std::move(arguments)};
  };
  server_.start(command, [](pid_t /*pid*/, std::string_view log) {
    return log.find("Ready to accept connections") != std::string_view::npos;
  });
}

}  // namespace freshet::sandbox
