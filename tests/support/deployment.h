#pragma once

#include <memory>
#include <string>

#include "postgres/client/connection.h"
#include "sandbox/postgres_server.h"
#include "support/base_deployment.h"

namespace freshet::support {

struct DeploymentOptions {
  sandbox::PostgresOptions postgres;
  sandbox::RedisOptions redis;
  bool superuser = true;  ///< If not, the role has REPLICATION and owns the database, and no more.
  int redis_database = 0;
  std::string database_options;  ///< For CREATE DATABASE.
};

/// On PostgreSQL. The database is "shop", and the role "app" is both the application's and Freshet's.
class Deployment : public BaseDeployment {
 public:
  explicit Deployment(const DeploymentOptions& options = {});
  ~Deployment() override { end_follower(); }

  sandbox::PostgresServer postgres;

  postgres::Result sql(const std::string& statements);
  postgres::Result admin(const std::string& statements);

  /// The first value of the first row.
  std::string value(const std::string& query) { return sql(query).text(0, 0); }
  std::unique_ptr<postgres::Connection> connect() const;

  /// After a server has been restarted.
  void reconnect();

 private:
  void execute(const std::string& statements) override { sql(statements); }
  bool has_leader() override { return admin("select from pg_replication_slots where active").rows() > 0; }

  std::unique_ptr<postgres::Connection> application_;
  std::unique_ptr<postgres::Connection> administrator_;
};

}  // namespace freshet::support
