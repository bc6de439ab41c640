#include "mysql/setup/setup.h"

#include <fmt/core.h>

#include "base/text.h"
#include "mysql/client/syntax.h"
#include "mysql/replication/heartbeat_writer.h"
#include "mysql/replication/leader_lock.h"

namespace freshet::mysql {
namespace {

/// DROP is for `teardown`. An account whose table an administrator makes needs no CREATE.
std::string marker_grant(Connection& connection, const std::string& name, const ServerFacts& facts,
                         std::string_view privileges = "CREATE, DROP, SELECT, INSERT, UPDATE") {
  return grant_statement(privileges, {connection.database(), marker_table(name)}, facts);
}

/// Throws Error if the table is there but not this release's.
bool has_marker_table(Connection& connection, const std::string& name) {
  const std::optional<std::string> comment = read_marker_comment(connection, name);
  if (!comment || *comment == kMarkerComment) return comment.has_value();
  throw Error(fmt::format(comment->starts_with("freshet format ")
                              ? fmt::runtime("the table {} is of a later release. Upgrade Freshet.")
                              : fmt::runtime("the table {} is not Freshet's. Choose another `name` under [source]."),
                          quoted(marker_table(name))));
}

}  // namespace

std::string heartbeat_problem(Connection& connection, const std::string& name, const ServerFacts& facts) {
  if (!facts.needs_marker) return {};
  const std::string table = quoted(marker_table(name));
  try {
    // Preparing checks the privileges before it looks for the table, and changes nothing.
    connection.query(
        fmt::format("prepare freshet from {}",
                    fmt::format("'insert into {} values (1, 1) on duplicate key update commits = commits + 1'",
                                identifier(marker_table(name)))));
  } catch (const SqlError& error) {
    if (error.denied()) {
      return fmt::format("with gtid_mode off, Freshet needs the table {}. Run this, then `freshet setup`: {}", table,
                         marker_grant(connection, name, facts));
    }
  }
  if (has_marker_table(connection, name)) return {};
  return fmt::format("with gtid_mode off, Freshet needs the table {}. Run `freshet setup`.", table);
}

void set_up(Connection& connection, const std::string& name, const ServerFacts& facts, const db::Report& report) {
  if (!facts.needs_marker) return;
  try {
    if (!has_marker_table(connection, name)) {
      connection.query(create_marker_statement(name));
      report(fmt::format("done: create the table {}", quoted(marker_table(name))));
    }
  } catch (const SqlError& error) {
    if (!error.denied()) throw;
    throw Error(fmt::format("the account may not create the table {}. Run: {}", quoted(marker_table(name)),
                            marker_grant(connection, name, facts)));
  }
  if (const std::string obstacle = heartbeat_problem(connection, name, facts); !obstacle.empty()) throw Error(obstacle);
}

std::string setup_script(Connection& connection, const std::string& name, const ServerFacts& facts) {
  if (!facts.needs_marker) return "-- This server needs nothing to be made.\n";
  return fmt::format(
      "-- With gtid_mode off, a busy server shows which commits are visible only by a commit of Freshet's own.\n"
      "USE {};\n{};\n{}\n",
      identifier(connection.database()), create_marker_statement(name),
      marker_grant(connection, name, facts, "DROP, SELECT, INSERT, UPDATE"));
}

void tear_down(Connection& connection, const std::string& name, const db::Report& report) {
  if (find_leader(connection, name)) throw Error("a follower is running. Stop it first.");
  if (read_marker_comment(connection, name) != kMarkerComment) return;
  connection.query("set lock_wait_timeout = 10; drop table " + identifier(marker_table(name)));
  report(fmt::format("done: drop the table {}", quoted(marker_table(name))));
}

}  // namespace freshet::mysql
