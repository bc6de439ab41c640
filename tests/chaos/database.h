#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "sandbox/mysql_server.h"
#include "sandbox/postgres_server.h"
#include "support/workloads/history.h"

namespace freshet::chaos {

enum class Brand { postgres, mariadb, mysql };

/// The rows of `account` that are written, and then those that never are.
inline constexpr int kBusyRows = 200;
inline constexpr int kAllRows = kBusyRows + 24;

using Version = support::History::Version;
using Versions = std::vector<Version>;

/// A session with whichever server is the primary, which connects again after a failure. Throws Error.
class Sql {
 public:
  using Connect = std::function<std::function<Versions(const std::string&)>()>;

  explicit Sql(Connect connect) : connect_(std::move(connect)) {}

  /// Returns the first column of the last statement's rows.
  Versions operator()(const std::string& statements);

  /// Of every row of `account`.
  Versions versions() { return (*this)("select version from account order by id"); }

 private:
  Connect connect_;
  std::function<Versions(const std::string&)> run_;
};

/// The database "shop", with account (id, version), entry (id, value) and the tables of Shelves. Its commits outlive a
/// crash.
class Database {
 public:
  explicit Database(Brand brand);

  /// `hosts` is "host:port", or several with commas.
  std::string url(const std::string& hosts) const;
  std::uint16_t port() const { return port_; }

  /// Thread-safe.
  Sql session() const;

  /// Nothing can be written to `entry` until the result ends.
  Sql lock_entries() const;

  void stop();
  void crash();
  void start();

  /// Only on PostgreSQL: a copy of the primary that takes writes too.
  std::unique_ptr<sandbox::PostgresServer> make_rival() const;

  // Only on PostgreSQL, and in this order:

  /// Returns its port.
  std::uint16_t add_standby();

  /// Returns once the standby has every commit so far, and gets no more.
  void hold_standby();

  /// After crash().
  void promote_standby();

 private:
  Sql session_at(const std::function<std::uint16_t()>& port) const;

  Brand brand_;
  std::unique_ptr<sandbox::PostgresServer> postgres_;
  std::unique_ptr<sandbox::PostgresServer> standby_;
  std::unique_ptr<sandbox::MysqlServer> mysql_;
  std::atomic<std::uint16_t> port_ = 0;
};

}  // namespace freshet::chaos
