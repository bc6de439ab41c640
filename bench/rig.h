#pragma once

#include <cstdint>
#include <string>

#include "bench/base_rig.h"
#include "postgres/client/connection.h"
#include "sandbox/postgres_server.h"

namespace freshet::bench {

/// On PostgreSQL.
class Rig final : public BaseRig {
 public:
  explicit Rig(const RigOptions& options);

  const sandbox::PostgresServer& database_server() const { return database_server_; }
  postgres::Connection& database() { return database_; }

  void update(std::int64_t id) override;

  /// It is the slot "npm".
  std::vector<std::string> mark_for_peer() override;
  void execute(const std::string& sql) override { database_.execute(sql, kPatience); }
  model::Position end_of_log() override;

 private:
  void create_table(const RigOptions& options);

  sandbox::PostgresServer database_server_;
  postgres::Connection database_;
};

/// The versions of Freshet and of the servers that a rig uses, and the number of cores. Starts the servers to ask.
std::string describe_machine();

}  // namespace freshet::bench
