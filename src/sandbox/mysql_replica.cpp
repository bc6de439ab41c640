#include "sandbox/mysql_replica.h"

#include <fmt/core.h>

#include <utility>

#include "mysql/replication/positions.h"

namespace freshet::sandbox {
namespace {

MysqlOptions made_read_only(MysqlOptions options) {
  options.arguments.emplace_back("--read-only");
  return options;
}

}  // namespace

MysqlReplica::MysqlReplica(const MysqlServer& primary, MysqlOptions options)
    : primary_(primary), server_(made_read_only(std::move(options))), root_({.url = server_.url()}) {
  const bool mariadb = server_.flavour() == mysql::Flavour::mariadb;
  root_.query(fmt::format("change {0} to {1}_host = '127.0.0.1', {1}_port = {2}, {1}_user = 'root'",
                          mariadb ? "master" : "replication source", mariadb ? "master" : "source", primary.port()));
  // MySQL's workers report how far they have got only this often.
  if (!mariadb) root_.query("set global replica_checkpoint_period = 1");
  root_.query("start replica");
  catch_up();
}

void MysqlReplica::catch_up() {
  const mysql::Result end = mysql::Connection({.url = primary_.url()}).query(log_status_statement(root_));
  const std::string waited =
      root_
          .query(fmt::format("select master_pos_wait('{}', {}, 60)", end.text(0, 0), end.text(0, 1)),
                 std::chrono::seconds(90))
          .text(0, 0);
  if (waited.empty() || waited == "-1")
    throw Error(fmt::format("A replica did not catch up. Its log:\n{}", server_.log()));
}

}  // namespace freshet::sandbox
