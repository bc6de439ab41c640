#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <memory>
#include <ostream>

#include "net/reserved_port.h"
#include "support/deployment.h"
#include "support/gateway/raw_client.h"
#include "support/mysql_deployment.h"

namespace freshet::support {

using testing::HasSubstr;
using testing::StartsWith;

enum class Brand { postgres, mariadb, mysql };
std::ostream& operator<<(std::ostream& out, Brand brand);
inline const auto kEveryBrand = testing::Values(Brand::postgres, Brand::mariadb, Brand::mysql);

inline const std::string kLoadName = "load = 'select name from item where id = :id'\n";
inline const std::string kUpdateName = "write = 'update item set name = :value where id = :id'\n";
inline const std::string kDeleteItem = "delete = 'delete from item where id = :id'\n";
inline const std::string kBehind = "write_mode = 'behind'\n";

/// A rule on the table `item`, with no second delete.
std::string item_rule(const std::string& key, const std::string& settings = {});

struct SiteOptions {
  sandbox::RedisOptions redis;  ///< Only on PostgreSQL.
  bool own_server = false;      ///< For a test that stops the database.
  bool superuser = true;        ///< See DeploymentOptions.
};

/// A deployment on any database, with a gateway. It has item (id, name), with the rows (1, tea) and (2, pot).
class Site {
 public:
  /// Runs statements, and returns the last one's rows as "a|b", a line each.
  using Sql = std::function<std::string(const std::string&)>;

  explicit Site(Brand brand = Brand::postgres, const SiteOptions& options = {});

  BaseDeployment& servers() { return *servers_; }
  Deployment& postgres() { return static_cast<Deployment&>(*servers_); }
  std::uint16_t port() const { return port_.number(); }

  /// `settings` are further lines of [gateway].
  void configure(const std::string& rules, const std::string& settings = {});

  /// Configures, sets up, starts and syncs.
  void serve(const std::string& rules, const std::string& settings = {});

  /// Starts the process, whatever the state of the servers, and returns once its gateway listens.
  void start_gateway();
  /// Another process with the same rules, which is listening when this returns.
  std::unique_ptr<Background> start_another(const net::ReservedPort& port);

  RawClient client() const { return RawClient(port()); }
  std::string redis(const Keys& command);

  Sql connect() const;
  std::string sql(const std::string& statements);

  /// Runs `statements`, and waits for the follower.
  void change(const std::string& statements);

  /// A `write` that inserts or updates an item's name.
  std::string upsert_name() const;

  void crash_database();
  void start_database();

 private:
  std::string config_text(std::uint16_t port) const;

  Brand brand_;
  net::ReservedPort port_;
  std::unique_ptr<BaseDeployment> servers_;
  Sql sql_;
  std::string rules_;
  std::string settings_;
};

/// For tests that run on each database.
class BrandTest : public testing::TestWithParam<Brand> {
 protected:
  void SetUp() override {
    if (GetParam() == Brand::mysql && !is_installed(Engine::mysql)) GTEST_SKIP() << "The server is not installed.";
  }

  static bool is_postgres() { return GetParam() == Brand::postgres; }
};

}  // namespace freshet::support
