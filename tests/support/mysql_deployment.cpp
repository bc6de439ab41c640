#include "support/mysql_deployment.h"

#include <fmt/core.h>

#include <array>
#include <map>

#include "base/text.h"
#include "support/servers/redis_calls.h"

namespace freshet::support {
namespace {

std::shared_ptr<sandbox::MysqlServer> server_for(Engine engine, const MysqlDeploymentOptions& options) {
  if (options.arguments) return std::make_shared<sandbox::MysqlServer>(server_options(engine, *options.arguments));
  // A start takes a second or two.
  static std::map<Engine, std::shared_ptr<sandbox::MysqlServer>> shared;
  if (!shared[engine]) shared[engine] = std::make_shared<sandbox::MysqlServer>(server_options(engine));
  return shared[engine];
}

}  // namespace

std::ostream& operator<<(std::ostream& out, Engine engine) {
  return out << std::array{"MariaDb", "MySql", "MySqlGtid"}.at(static_cast<std::size_t>(engine));
}

sandbox::MysqlOptions server_options(Engine engine, const Keys& arguments) {
  sandbox::MysqlOptions options{.flavour = engine == Engine::mariadb ? mysql::Flavour::mariadb : mysql::Flavour::mysql};
  if (engine == Engine::mysql_with_gtids) options.arguments = {"--gtid-mode=ON", "--enforce-gtid-consistency=ON"};
  options.arguments.insert(options.arguments.end(), arguments.begin(), arguments.end());
  return options;
}

bool is_installed(Engine engine) {
  return sandbox::MysqlInstallation::find(server_options(engine).flavour).has_value();
}

MysqlDeployment::MysqlDeployment(Engine engine, const MysqlDeploymentOptions& options)
    : BaseDeployment({}, 0), server_(server_for(engine, options)) {
  source_url = server_->url("shop", "app:open-sesame");
  mysql::Connection root({.url = server_->url()});
  root.query(
      "set foreign_key_checks = 0; drop database if exists shop; drop database if exists elsewhere; create database "
      "shop;"
      "drop user if exists app; create user app identified by 'open-sesame'");
  for (const std::string_view grant : split(options.grants, ';')) root.query(fmt::format("grant {} to app", grant));
}

MysqlDeployment::~MysqlDeployment() {
  end_follower();
}

std::unique_ptr<mysql::Connection> MysqlDeployment::connect() const {
  return std::make_unique<mysql::Connection>(mysql::ConnectOptions{.url = server_->url("shop")});
}

mysql::Result MysqlDeployment::sql(const std::string& statements) {
  if (!application_) application_ = connect();
  return application_->query(statements, kPatience);
}

void MysqlDeployment::follow_shop(const std::string& more) {
  sql(kShopTables);
  follow(kShopRules + more);
}

int MysqlDeployment::scans() const {
  return calls_of(redis, "scan");
}

std::string numbered_rows(std::string_view row, int from, int to) {
  std::string rows;
  for (int number = from; number < to; ++number)
    rows += (number == from ? "(" : ",(") + fmt::format(fmt::runtime(row), number) + ")";
  return rows;
}

}  // namespace freshet::support
