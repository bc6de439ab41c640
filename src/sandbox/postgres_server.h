#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/postgres_installation.h"
#include "sandbox/server_process.h"

namespace freshet::sandbox {

struct PostgresOptions {
  std::filesystem::path bin_directory;  ///< By default, where PostgresInstallation finds it.
  std::vector<std::string> settings;    ///< "name=value", without quotes. Later ones win, and ALTER SYSTEM over all.
  bool passwords = false;               ///< Whether every role but postgres must log in with SCRAM.
  unsigned xid_epoch = 0;               ///< How often transaction ids have wrapped around.
  bool durable = false;                 ///< Whether it calls fsync. Its commits outlive crash() either way.
};

/// A throwaway PostgreSQL on a free loopback port, with wal_level=logical, UTF8 and the superuser postgres, who needs
/// no password. Failures throw Error.
class PostgresServer {
 public:
  /// Returns once it accepts connections.
  explicit PostgresServer(PostgresOptions options = {});

  std::uint16_t port() const { return server_.port(); }

  /// `user` goes in as it is, so it may be "name:password".
  std::string url(std::string_view database = "postgres", std::string_view user = "postgres") const;

  /// The path of psql, pg_recvlogical or another program of the same version.
  std::filesystem::path program(const std::string& name) const { return installation_.program(name); }

  std::string log() const { return server_.log(); }

  /// A fast shutdown, which waits for replication clients to confirm what they were sent.
  void stop() { server_.stop(SIGINT); }

  /// An immediate shutdown: the next start goes through crash recovery.
  void crash() { server_.stop(SIGQUIT); }

  /// Starts it again on the same port and data, and returns once it accepts connections.
  void start();

  /// A running hot standby that streams from this server, with the same options and then `settings`. Its
  /// application_name is "standby", unless `settings` has a cluster_name.
  std::unique_ptr<PostgresServer> make_standby(const std::vector<std::string>& settings = {}) const;

  /// Makes a standby a primary, and returns once it accepts writes.
  void promote();

 private:
  PostgresServer(PostgresOptions options, const PostgresServer* primary);

  std::filesystem::path data_directory() const { return server_.directory() / "data"; }

  PostgresOptions options_;
  PostgresInstallation installation_;
  ServerProcess server_{"PostgreSQL"};
};

}  // namespace freshet::sandbox
