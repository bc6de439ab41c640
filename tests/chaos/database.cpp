#include "chaos/database.h"

#include <fmt/core.h>

#include "chaos/await.h"
#include "mysql/client/connection.h"
#include "postgres/client/connection.h"

namespace freshet::chaos {
namespace {

Versions first_column(const std::vector<db::Values>& rows) {
  Versions numbers;
  numbers.reserve(rows.size());
  for (const db::Values& row : rows) numbers.push_back(std::stoll(row.at(0).value()));
  return numbers;
}

}  // namespace

Versions Sql::operator()(const std::string& statements) {
  const bool is_new = !run_;
  try {
    if (is_new) run_ = connect_();
    return run_(statements);
  } catch (const Error&) {
    run_ = nullptr;
    if (is_new) throw;
  }
  // The server may have been restarted since the last call. No statement here minds being run twice.
  return (*this)(statements);
}

Database::Database(Brand brand) : brand_(brand) {
  if (brand == Brand::postgres) {
    postgres_ = std::make_unique<sandbox::PostgresServer>();
    port_ = postgres_->port();
    postgres::Connection({.url = postgres_->url()}).execute("create database shop");
  } else {
    mysql_ = std::make_unique<sandbox::MysqlServer>(sandbox::MysqlOptions{
        .flavour = brand == Brand::mysql ? mysql::Flavour::mysql : mysql::Flavour::mariadb, .durable = true});
    port_ = mysql_->port();
    mysql::Connection({.url = mysql_->url()}).query("create database shop");
  }
  std::string rows = "(0, 0)";
  for (int row = 1; row < kAllRows; ++row) rows += fmt::format(",({}, 0)", row);
  session()(
      "create table entry (id bigint primary key, value bigint not null);"
      "create table shelf (id bigint primary key);"
      "create table box (id bigint primary key, shelf_id bigint not null,"
      " foreign key (shelf_id) references shelf (id) on delete cascade);"
      "create table part (id bigint primary key, box_id bigint not null,"
      " foreign key (box_id) references box (id) on delete cascade);"
      "create table tag (id bigint primary key, box_id bigint,"
      " foreign key (box_id) references box (id) on delete set null);"
      "create table account (id int primary key, version bigint not null); insert into account values " +
      rows);
}

std::string Database::url(const std::string& hosts) const {
  return fmt::format("{}@{}/shop", brand_ == Brand::postgres ? "postgres://postgres" : "mysql://root", hosts);
}

Sql Database::session() const {
  return session_at([this] { return port(); });
}

Sql Database::session_at(const std::function<std::uint16_t()>& port) const {
  return Sql([this, port]() -> std::function<Versions(const std::string&)> {
    const std::string address = url(fmt::format("127.0.0.1:{}", port()));
    if (brand_ != Brand::postgres) {
      return [connection = std::make_shared<mysql::Connection>(mysql::ConnectOptions{.url = address})](
                 const std::string& statements) { return first_column(connection->query(statements).rows); };
    }
    auto connection = std::make_shared<postgres::Connection>(postgres::ConnectOptions{.url = address, .standby = true});
    connection->execute("reset lock_timeout; reset statement_timeout; reset synchronous_commit");
    return [connection](const std::string& statements) { return first_column(connection->execute(statements).all()); };
  });
}

Sql Database::lock_entries() const {
  Sql holder = session();
  holder(postgres_ ? "begin; lock table entry in exclusive mode" : "lock tables entry read");
  return holder;
}

void Database::stop() {
  postgres_ ? postgres_->stop() : mysql_->stop();
}

void Database::crash() {
  postgres_ ? postgres_->crash() : mysql_->crash();
}

void Database::start() {
  postgres_ ? postgres_->start() : mysql_->start();
}

std::unique_ptr<sandbox::PostgresServer> Database::make_rival() const {
  std::unique_ptr<sandbox::PostgresServer> rival = postgres_->make_standby();
  rival->promote();
  return rival;
}

std::uint16_t Database::add_standby() {
  standby_ = postgres_->make_standby();
  return standby_->port();
}

void Database::hold_standby() {
  Sql standby = session_at([this] { return standby_->port(); });
  const Version end = session()("select pg_current_wal_flush_lsn() - '0/0'").at(0);
  await("the standby to catch up", [&] { return standby("select pg_last_wal_replay_lsn() - '0/0'").at(0) >= end; });
  standby("alter system set primary_conninfo = ''");
  standby("select pg_reload_conf()::int");
  await("the standby to stop streaming", [&] { return standby("select pid from pg_stat_wal_receiver").empty(); });
  // Or the next standby, which is a copy of this one, would inherit the setting. This takes effect at a reload.
  standby("alter system reset primary_conninfo");
}

void Database::promote_standby() {
  standby_->promote();
  port_ = standby_->port();
  postgres_ = std::move(standby_);
}

}  // namespace freshet::chaos
