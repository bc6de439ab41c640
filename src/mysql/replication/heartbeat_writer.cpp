#include "mysql/replication/heartbeat_writer.h"

#include <fmt/core.h>

#include <utility>

#include "base/log.h"
#include "mysql/client/syntax.h"

namespace freshet::mysql {

std::string marker_table(const std::string& name) {
  return name == "freshet" ? "freshet_gate" : "freshet_gate_" + name;
}

std::string create_marker_statement(const std::string& name) {
  return fmt::format(
      "CREATE TABLE IF NOT EXISTS {} (id int PRIMARY KEY, commits bigint unsigned NOT NULL) ENGINE = InnoDB COMMENT "
      "'{}'",
      identifier(marker_table(name)), kMarkerComment);
}

std::optional<std::string> read_marker_comment(Connection& connection, const std::string& name) {
  const Result found = connection.query(
      "select table_comment from information_schema.tables where table_schema = database() and table_name = " +
      text_literal(marker_table(name)));
  return found.rows.empty() ? std::nullopt : std::optional(found.text(0, 0));
}

HeartbeatWriter::HeartbeatWriter(ConnectOptions connect, const std::string& name)
    : connect_(std::move(connect)),
      statement_(fmt::format("insert into {} select 1, 1 from dual where @@global.binlog_order_commits and "
                             "@@sql_log_bin on duplicate key update commits = commits + 1",
                             identifier(marker_table(name)))) {}

void HeartbeatWriter::begin(model::Offset logged) {
  if (under_way_ || now() < rest_until_) return;
  try {
    if (!connection_) connection_.emplace(connect_).query("set lock_wait_timeout = 5");
    connection_->send(statement_);
    under_way_ = logged;
  } catch (const Stopped&) {
    throw;
  } catch (const Error& error) {
    give_up(error);
  }
}

model::Offset HeartbeatWriter::reached() {
  if (!under_way_ || !connection_->has_answer()) return reached_;
  const model::Offset logged = std::exchange(under_way_, std::nullopt).value();
  try {
    if (connection_->receive().back().changed == 0) throw Error("binlog_order_commits or sql_log_bin is off");
    reached_ = logged;
  } catch (const Stopped&) {
    throw;
  } catch (const Error& error) {
    give_up(error);
  }
  return reached_;
}

void HeartbeatWriter::give_up(const Error& error) {
  using namespace std::chrono_literals;
  connection_.reset();
  rest_until_ = now() + 1s;
  if (now() < quiet_until_) return;
  quiet_until_ = now() + 60s;
  log::warning(
      "keys are dropped only when commits pause, since the gate's row cannot be written: {}. Run `freshet check`.",
      error.what());
}

}  // namespace freshet::mysql
