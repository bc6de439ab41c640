#include "lab/site/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "mysql/client/connection.h"
#include "postgres/client/connection.h"

namespace freshet::lab {
namespace {

Version only_version(const std::vector<db::Values>& rows) {
  if (rows.size() != 1) throw Error("a row of the lab's table is gone. Leave the table alone while the lab runs.");
  return version_in(rows.front().at(0).value_or(""));
}

}  // namespace

std::string value_of(Version version, std::size_t width) {
  return fmt::format("{:0{}}", version, width);
}

Version version_in(std::string_view value) {
  const std::optional<Version> version = parse_integer<Version>(value);
  if (!version) throw FormatError(fmt::format("the lab read {}, which it never wrote", quoted(value)));
  return *version;
}

class LabTable::Session {
 public:
  Session(const std::string& url, bool replica) {
    if (db::dialect_of(url) == db::Dialect::mysql) {
      mysql_.emplace(mysql::ConnectOptions{.url = url, .replica = replica});
      return;
    }
    postgres_.emplace(postgres::ConnectOptions{.url = url, .standby = replica});
    postgres_->execute("set lock_timeout = 0; set statement_timeout = 0; reset synchronous_commit");
  }

  std::vector<db::Values> run(const std::string& sql) {
    return mysql_ ? mysql_->query(sql, kLabPatience).rows : postgres_->execute(sql, kLabPatience).all();
  }

  std::string describe() {
    if (postgres_) {
      const int version = postgres_->server_version();
      return fmt::format("PostgreSQL {}.{} at {}", version / 10'000, version % 10'000, postgres_->address());
    }
    const unsigned long version = mysql_->version();
    return fmt::format("{} {}.{}.{} at {}", name_of(mysql_->flavour()), version / 10'000, version / 100 % 100,
                       version % 100, mysql_->address());
  }

 private:
  std::optional<postgres::Connection> postgres_;
  std::optional<mysql::Connection> mysql_;
};

LabTable::LabTable(const std::string& url, std::string name, std::size_t connections, bool replica)
    : name_(std::move(name)),
      dialect_(db::dialect_of(url)),
      sessions_(std::make_unique<Pool<Session>>(
          connections, [url, replica](Instant /*deadline*/) { return std::make_unique<Session>(url, replica); })) {}

LabTable::~LabTable() = default;

std::vector<db::Values> LabTable::run(const std::string& sql) {
  return sessions_->use(now() + kLabPatience, [&sql](Session& session) { return session.run(sql); });
}

std::string LabTable::describe_server() {
  return sessions_->use(now() + kLabPatience, [](Session& session) { return session.describe(); });
}

void LabTable::create() {
  run(fmt::format("create table {} (id int primary key, version bigint not null default 0){}", name_,
                  dialect_ == db::Dialect::mysql ? " engine = InnoDB" : ""));
}

void LabTable::insert(RowId rows) {
  constexpr RowId kBatch = 5000;
  for (RowId first = 0; first < rows; first += kBatch) {
    std::string sql = fmt::format("insert into {} (id) values ({})", name_, first);
    for (RowId row = first + 1; row < std::min(rows, first + kBatch); ++row) sql += fmt::format(",({})", row);
    run(sql);
  }
}

Version LabTable::raise(RowId row) {
  if (dialect_ == db::Dialect::postgres) {
    return only_version(
        run(fmt::format("update {} set version = version + 1 where id = {} returning version", name_, row)));
  }
  return only_version(run(fmt::format(
      "update {} set version = last_insert_id(version + 1) where id = {}; select last_insert_id()", name_, row)));
}

Version LabTable::version(RowId row) {
  return only_version(run(fmt::format("select version from {} where id = {}", name_, row)));
}

std::vector<Version> LabTable::versions() {
  const std::vector<db::Values> rows = run(fmt::format("select version from {} order by id", name_));
  std::vector<Version> versions;
  versions.reserve(rows.size());
  for (const db::Values& row : rows) versions.push_back(version_in(row.at(0).value_or("")));
  return versions;
}

std::string LabTable::load_query(std::size_t width) const {
  return fmt::format("select lpad(concat(version), {}, '0') from {} where id = :id", width, name_);
}

}  // namespace freshet::lab
