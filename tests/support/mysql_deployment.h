#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <optional>
#include <ostream>

#include "mysql/client/connection.h"
#include "sandbox/mysql_server.h"
#include "support/shop_tables.h"

namespace freshet::support {

/// The three have different gates.
enum class Engine { mariadb, mysql, mysql_with_gtids };

/// "MariaDb", "MySql" or "MySqlGtid".
std::ostream& operator<<(std::ostream& out, Engine engine);

inline const auto kBothServers = testing::Values(Engine::mariadb, Engine::mysql);
inline const auto kEveryGate = testing::Values(Engine::mariadb, Engine::mysql, Engine::mysql_with_gtids);

sandbox::MysqlOptions server_options(Engine engine, const Keys& arguments = {});

/// With which MySQL offers TLS. MariaDB would also need a certificate.
inline const Keys kTlsOnMysql{"--tls-version=TLSv1.2,TLSv1.3"};

struct MysqlDeploymentOptions {
  /// For a server of its own. Without them it gets one that earlier tests have used, whose settings it must not change.
  std::optional<Keys> arguments;
  std::string grants = "all on *.*";  ///< Of the account "app", separated by semicolons.
};

/// On MySQL or MariaDB. Freshet has the account "app", and the database "shop" is new.
class MysqlDeployment : public BaseDeployment {
 public:
  explicit MysqlDeployment(Engine engine, const MysqlDeploymentOptions& options = {});
  ~MysqlDeployment() override;

  sandbox::MysqlServer& server() { return *server_; }

  /// As root, always in the same session.
  mysql::Result sql(const std::string& statements);
  std::string value(const std::string& query) { return sql(query).text(0, 0); }
  std::unique_ptr<mysql::Connection> connect() const;

  /// After the server has been restarted.
  void reconnect() { application_.reset(); }

  /// Makes the shop's tables, and follows them by its rules and `more`.
  void follow_shop(const std::string& more = {});

  /// How many sweeps and purges there have been, as a number that only says whether there has been another.
  int scans() const;

 private:
  void execute(const std::string& statements) override { sql(statements); }
  bool has_leader() override { return !value("select is_used_lock('freshet:freshet')").empty(); }

  std::shared_ptr<sandbox::MysqlServer> server_;
  std::unique_ptr<mysql::Connection> application_;
};

/// "(1),(2),(3)", for as many rows of `row`, in which {0} is the number.
std::string numbered_rows(std::string_view row, int from, int to);

bool is_installed(Engine engine);

/// For tests that run on each of some engines.
class EngineTest : public testing::TestWithParam<Engine> {
 protected:
  void SetUp() override {
    if (!is_installed(GetParam())) GTEST_SKIP() << "The server is not installed.";
  }

  static bool is_mariadb() { return GetParam() == Engine::mariadb; }
};

}  // namespace freshet::support
