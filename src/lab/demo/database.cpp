#include "lab/demo/database.h"

#include <fmt/core.h>

#include "base/text.h"
#include "mysql/client/connection.h"
#include "postgres/client/connection.h"
#include "sandbox/mysql_server.h"
#include "sandbox/postgres_server.h"

namespace freshet::lab {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

template <class Result>
Pairs pairs_of(const Result& result, std::size_t rows) {
  Pairs pairs;
  for (std::size_t row = 0; row < rows; ++row) pairs.emplace_back(result.text(row, 0), result.text(row, 1));
  return pairs;
}

class DemoPostgres final : public DemoDatabase {
 public:
  explicit DemoPostgres(const std::stop_token& stop) : connection_({.url = server_.url(), .stop = stop}) {}

  std::string url() const override { return server_.url(); }
  std::string client() const override { return fmt::format("{} {} -c", server_.program("psql").string(), url()); }

  Pairs run(const std::string& sql) override {
    const postgres::Result result = connection_.execute(sql);
    return pairs_of(result, result.rows());
  }

 private:
  sandbox::PostgresServer server_;
  postgres::Connection connection_;
};

class DemoMysql final : public DemoDatabase {
 public:
  DemoMysql(mysql::Flavour flavour, const std::stop_token& stop)
      : server_({.flavour = flavour}), connection_({.url = server_.url(), .stop = stop}) {
    connection_.query("create database shop; use shop");
  }

  std::string url() const override { return server_.url("shop"); }
  std::string client() const override { return join(server_.client_command("mysql"), " ") + " shop -e"; }

  Pairs run(const std::string& sql) override {
    const mysql::Result result = connection_.query(sql);
    return pairs_of(result, result.rows.size());
  }

 private:
  sandbox::MysqlServer server_;
  mysql::Connection connection_;
};

}  // namespace

std::unique_ptr<DemoDatabase> DemoDatabase::start(bool mysql, const std::stop_token& stop) {
  if (!mysql) return std::make_unique<DemoPostgres>(stop);
  return std::make_unique<DemoMysql>(sandbox::MysqlInstallation::preferred_flavour(), stop);
}

}  // namespace freshet::lab
