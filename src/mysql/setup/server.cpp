#include "mysql/setup/server.h"

#include <fmt/core.h>

#include "base/text.h"
#include "mysql/client/syntax.h"
#include "mysql/replication/binlog/place.h"
#include "mysql/replication/binlog_reader.h"
#include "mysql/replication/positions.h"
#include "mysql/schema/routine_analyzer.h"

namespace freshet::mysql {
namespace {

std::string how_to_set(const Connection& connection, std::string_view name, std::string_view value) {
  if (connection.flavour() == Flavour::mysql) return fmt::format("Run: SET PERSIST {} = {};", name, value);
  return fmt::format("Put {0} = {1} under [mysqld] in the server's options, and run: SET GLOBAL {0} = {1};", name,
                     value);
}

template <class Probe>
bool is_denied(const Probe& probe) {
  try {
    probe();
  } catch (const SqlError& error) {
    return error.denied();
  }
  return false;
}

/// It tries each, since SHOW GRANTS has roles, patterns and many spellings.
std::vector<std::string> missing_log_privileges(const ConnectOptions& connect, Connection& connection) {
  std::vector<std::string> missing;
  if (is_denied([&] { connection.query(log_status_statement(connection)); }))
    missing.emplace_back("REPLICATION CLIENT");
  Connection reader(connect);
  // With no name, the server starts at its first file.
  if (is_denied([&] { request_log(reader, {.position = binlog::kFirstPosition}); }))
    missing.emplace_back("REPLICATION SLAVE");
  return missing;
}

}  // namespace

ServerFacts read_server_facts(Connection& connection) {
  std::vector<Result> found = connection.query_each(
      "select current_user(); show global variables where variable_name in ('log_bin', 'binlog_format',"
      " 'binlog_row_metadata', 'binlog_row_image', 'binlog_order_commits', 'gtid_mode', 'read_only',"
      " 'binlog_expire_logs_seconds', 'wsrep_on')");
  const std::string account = found[0].text(0, 0);
  const std::size_t at = account.rfind('@');
  const bool needs_marker = connection.flavour() == Flavour::mysql && found[1].setting("gtid_mode") != "ON";
  return {identifier(account.substr(0, at)) + "@" + identifier(account.substr(at + 1)), std::move(found[1]),
          needs_marker};
}

std::vector<std::string> server_problems(const ConnectOptions& connect, Connection& connection,
                                         const ServerFacts& facts) {
  std::vector<std::string> obstacles;
  const auto require = [&](std::string_view name, std::string_view value, std::string_view more = {}) {
    const std::string found = facts.variables.setting(name);
    if (found == value) return;
    obstacles.push_back(fmt::format("{} is {}, but Freshet needs {}.{} {}", name, found, value, more,
                                    how_to_set(connection, name, value)));
  };
  if (facts.variables.setting("log_bin") != "ON") {
    obstacles.emplace_back(
        "log_bin is OFF, so the server keeps no binlog. Put log_bin = binlog under [mysqld] in its options, in place "
        "of any skip-log-bin, and restart it.");
  }
  require("binlog_format", "ROW", " Sessions that are open keep the old format.");
  require("binlog_row_metadata", "FULL");
  if (facts.needs_marker) require("binlog_order_commits", "ON");
  if (std::string problem = binlog_in_an_engine(connection); !problem.empty()) obstacles.push_back(std::move(problem));
  if (const std::string read_only = facts.variables.setting("read_only"); read_only != "OFF") {
    obstacles.push_back(fmt::format("read_only is {}, as on a replica. Give the primary's URL.", read_only));
  }
  if (facts.variables.setting("wsrep_on") == "ON") {
    obstacles.emplace_back(
        "the server is a Galera node, whose binlog is not the order of the cluster's commits. Freshet needs one "
        "primary.");
  }
  if (const std::vector<std::string> missing = missing_log_privileges(connect, connection); !missing.empty()) {
    obstacles.push_back(fmt::format("the account may not read the binlog. Run: GRANT {} ON *.* TO {};",
                                    join(missing, ", "), facts.account));
  } else if (std::string problem = unlogged_replication(connection); !problem.empty()) {
    obstacles.push_back(std::move(problem));
  }
  return obstacles;
}

std::vector<std::string> server_warnings(Connection& connection, const ServerFacts& facts) {
  std::vector<std::string> warnings;
  if (const std::string image = facts.variables.setting("binlog_row_image"); !image.starts_with("FULL")) {
    warnings.push_back(
        fmt::format("binlog_row_image is {}, so a change sweeps each rule that needs a value which the log lacks. {}",
                    image, how_to_set(connection, "binlog_row_image", "FULL")));
  }
  const int kept = parse_integer<int>(facts.variables.setting("binlog_expire_logs_seconds")).value_or(0);
  if (kept > 0 && kept < 3600) {
    warnings.push_back(fmt::format("the binlog is kept for {} s, so a follower that is down for longer purges. {}",
                                   kept, how_to_set(connection, "binlog_expire_logs_seconds", "86400")));
  }
  Result status;
  is_denied([&] { status = connection.query(log_status_statement(connection)); });
  if (!status.rows.empty() && !(status.text(0, 2) + status.text(0, 3)).empty()) {
    warnings.emplace_back(
        "binlog_do_db or binlog_ignore_db is set. It goes by a session's default database, so a TRUNCATE or RENAME "
        "from a session in another one is not logged, and leaves keys stale. Remove it, and filter on the replicas.");
  }
  if (const RoutineAccess access = read_routine_access(connection, connection.database());
      !access.triggers || !access.routines) {
    // MySQL can show routines to an account that may not call them. Neither server can do that for triggers.
    const bool mysql = connection.flavour() == Flavour::mysql;
    warnings.push_back(fmt::format(
        "the account cannot see triggers and routines, so a write from a session that has left binlog_format = ROW "
        "sweeps every rule on its database. Keeping every session on ROW takes no grant. If you cannot, and the "
        "account may be trusted to make triggers{}, run: {}{}",
        mysql ? "" : " and call routines",
        grant_statement(mysql ? "TRIGGER" : "TRIGGER, EXECUTE", {connection.database()}, facts),
        mysql ? fmt::format(" GRANT SHOW_ROUTINE ON *.* TO {};", facts.account) : ""));
  }
  return warnings;
}

std::string grant_statement(std::string_view privileges, const TableName& table, const ServerFacts& facts) {
  return fmt::format("GRANT {} ON {} TO {};", privileges,
                     table.table.empty() ? identifier(table.schema) + ".*" : table.sql(), facts.account);
}

}  // namespace freshet::mysql
