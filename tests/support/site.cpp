#include "support/site.h"

#include <fmt/core.h>

#include "base/text.h"
#include "os/files.h"

namespace freshet::support {
namespace {

std::string spell_rows(const std::vector<db::Values>& rows) {
  Keys lines;
  for (const db::Values& row : rows) {
    Keys values;
    for (const std::optional<std::string>& value : row) values.push_back(value.value_or("NULL"));
    lines.push_back(join(values, "|"));
  }
  return join(lines, "\n");
}

std::unique_ptr<BaseDeployment> deploy(Brand brand, const SiteOptions& options) {
  if (brand == Brand::postgres)
    return std::make_unique<Deployment>(DeploymentOptions{.redis = options.redis, .superuser = options.superuser});
  // A crash must not lose what has been committed.
  const Keys durable{"--innodb-flush-log-at-trx-commit=1", "--sync-binlog=1"};
  return std::make_unique<MysqlDeployment>(
      brand == Brand::mariadb ? Engine::mariadb : Engine::mysql,
      MysqlDeploymentOptions{options.own_server ? std::optional(durable) : std::nullopt});
}

}  // namespace

std::ostream& operator<<(std::ostream& out, Brand brand) {
  return out << std::array{"Postgres", "MariaDb", "MySql"}.at(static_cast<std::size_t>(brand));
}

std::string item_rule(const std::string& key, const std::string& settings) {
  return rule(key, "'item'", "delete_again = '0s'\n" + settings);
}

Site::Site(Brand brand, const SiteOptions& options) : brand_(brand), servers_(deploy(brand, options)) {
  sql("create table item (id int primary key, name varchar(200) check (name <> 'poison'));"
      "insert into item values (1, 'tea'), (2, 'pot')");
}

std::string Site::config_text(std::uint16_t port) const {
  const auto unless_set = [this](const std::string& name, const std::string& value) {
    return settings_.find(name) == std::string::npos ? name + " = " + value + "\n" : "";
  };
  return "[gateway]\n" + unless_set("listen", fmt::format("'127.0.0.1:{}'", port)) + unless_set("timeout", "'60s'") +
         unless_set("allow_volatile_backlog", "true") + unless_set("threads", "3") + settings_ + "\n" + rules_;
}

void Site::configure(const std::string& rules, const std::string& settings) {
  rules_ = rules;
  settings_ = settings;
  servers_->configure(config_text(port()));
}

void Site::serve(const std::string& rules, const std::string& settings) {
  configure(rules, settings);
  servers_->follow(config_text(port()));
}

void Site::start_gateway() {
  servers_->start();
  if (!servers_->follower().logs("the gateway listens")) throw Error("the gateway did not start");
}

std::unique_ptr<Background> Site::start_another(const net::ReservedPort& port) {
  const std::string name = fmt::format("{}.toml", port.number());
  servers_->configure(config_text(port.number()));
  std::filesystem::rename(servers_->directory() / "freshet.toml", servers_->directory() / name);
  servers_->configure(config_text(this->port()));
  auto process = std::make_unique<Background>(Keys{"run", "-c", name}, servers_->directory());
  if (!process->logs("the gateway listens")) throw Error("the second gateway did not start");
  return process;
}

std::string Site::redis(const Keys& command) {
  return spell_reply(servers_->cache().exchange(redis::Pipeline().add_all(command), now() + kPatience).front());
}

Site::Sql Site::connect() const {
  if (brand_ == Brand::postgres) {
    return
        [connection = std::shared_ptr(static_cast<Deployment&>(*servers_).connect())](const std::string& statements) {
          return spell_rows(connection->execute("set lock_timeout = 0; set statement_timeout = 0;" + statements).all());
        };
  }
  return [connection = std::shared_ptr(static_cast<MysqlDeployment&>(*servers_).connect())](
             const std::string& statements) { return spell_rows(connection->query(statements).rows); };
}

std::string Site::sql(const std::string& statements) {
  if (!sql_) sql_ = connect();
  return sql_(statements);
}

void Site::change(const std::string& statements) {
  sql(statements);
  servers_->sync();
}

std::string Site::upsert_name() const {
  return fmt::format("write = 'insert into item (id, name) values (:id, :value) {} name = :value'\n",
                     brand_ == Brand::postgres ? "on conflict (id) do update set" : "on duplicate key update");
}

void Site::crash_database() {
  sql_ = nullptr;
  brand_ == Brand::postgres ? postgres().postgres.crash() : static_cast<MysqlDeployment&>(*servers_).server().crash();
}

void Site::start_database() {
  if (brand_ == Brand::postgres) {
    postgres().postgres.start();
    postgres().reconnect();
  } else {
    static_cast<MysqlDeployment&>(*servers_).server().start();
    static_cast<MysqlDeployment&>(*servers_).reconnect();
  }
}

}  // namespace freshet::support
