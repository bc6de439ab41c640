#pragma once

#include <string>
#include <vector>

#include "bench/base_rig.h"
#include "mysql/client/connection.h"
#include "mysql/replication/positions.h"
#include "sandbox/mysql_server.h"

namespace freshet::bench {

/// On MariaDB, or on MySQL with GTIDs off.
class BinlogRig final : public BaseRig {
 public:
  BinlogRig(mysql::Flavour flavour, const RigOptions& options);

  /// MariaDB, which is required, and MySQL if it is installed.
  static std::vector<mysql::Flavour> flavours();

  const sandbox::MysqlServer& database_server() const { return database_server_; }
  mysql::Connection& database() { return database_; }

  void execute(const std::string& sql) override { database_.query(sql, kPatience); }
  void update(std::int64_t id) override {
    execute("update item set version = version + 1 where id = " + std::to_string(id));
  }

  /// It is the start of a new file.
  std::vector<std::string> mark_for_peer() override;
  model::Position end_of_log() override { return mysql::Positions(database_).barrier(); }

 private:
  sandbox::MysqlServer database_server_;
  mysql::Connection database_;
};

}  // namespace freshet::bench
