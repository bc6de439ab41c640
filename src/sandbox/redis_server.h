#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "redis/resp/resp.h"
#include "sandbox/server_process.h"

namespace freshet::sandbox {

struct RedisOptions {
  /// For redis-server, such as {"--appendonly", "yes"}. The address and the logging cannot be changed.
  std::vector<std::string> arguments;
  /// The text of a config file, which the server may rewrite. Sentinel needs one.
  std::string config;
};

/// A throwaway Redis on a free loopback port: the program that $FRESHET_REDIS_SERVER names, such as Valkey's, or else
/// redis-server from PATH. Unless told to, it saves nothing. Failures throw Error.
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

  /// Runs one command on a new connection, without logging in. An error reply is thrown.
  redis::Reply call(std::initializer_list<std::string_view> command) const;

  /// A field of INFO; empty if there is none.
  std::string info(std::string_view field) const;

  /// Cuts a replica off from its primary, and keeps it so while it goes on answering. What the primary does meanwhile
  /// is lost if the replica is promoted.
  void hold_replication() const;
  void release_replication() const;

  /// Returns once this replica has everything that `primary` had done before the call.
  void catch_up_with(const RedisServer& primary) const;

 private:
  RedisOptions options_;
  ServerProcess server_{"Redis"};
};

}  // namespace freshet::sandbox
