#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sandbox/server_process.h"

namespace freshet::sandbox {

struct RedisOptions {
  /// For redis-server, such as {"--appendonly", "yes"}. The address and the logging cannot be changed.
  std::vector<std::string> arguments;
};

/// A throwaway redis-server from PATH on a free loopback port. Unless told to, it saves nothing. Failures throw Error.
class RedisServer {
 public:
  /// Returns once it accepts commands.
  explicit RedisServer(RedisOptions options = {});

  std::uint16_t port() const { return server_.port(); }
  std::string url(int database = 0) const;
  std::string log() const { return server_.log(); }

  /// Ends it with SIGKILL, and returns once it is gone.
  void kill() { server_.stop(SIGKILL); }

  /// Starts it again on the same port and directory, and returns once it has loaded what was saved there.
  void start();

  /// For instance SIGSTOP and SIGCONT, to make it hang and recover.
  void signal(int number) { server_.signal(number); }

 private:
  RedisOptions options_;
  ServerProcess server_{"Redis"};
};

}  // namespace freshet::sandbox
