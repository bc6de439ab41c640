#include "mysql/replication/leader_lock.h"

#include <fmt/core.h>

#include "base/text.h"
#include "db/database.h"
#include "mysql/client/syntax.h"

namespace freshet::mysql {
namespace {

std::string name_lock(const std::string& name) {
  return text_literal("freshet:" + name);
}

/// It tells a leader for this database from one for another, which the server's one binlog does not.
std::string database_lock(const Connection& connection, const std::string& name) {
  return text_literal(fmt::format("freshet:{}:{}", name, digest(connection.database()).substr(0, 8)));
}

std::string name_in_use(const std::string& name) {
  return fmt::format(
      "the follower of another database on this server has the name {}. Choose another `name` under [source].",
      quoted(name));
}

}  // namespace

LeaderLock::LeaderLock(const ConnectOptions& connect, const std::string& name) : connection_(connect) {
  connection_.query(fmt::format("set wait_timeout = {}", db::kLeaderSilence.count()));
  const auto take = [this](const std::string& lock) {
    return connection_.query(fmt::format("select get_lock({}, 0)", lock), db::kLeaderSilence).number(0, 0) == 1;
  };
  if (!take(database_lock(connection_, name))) {
    throw db::LogBusy(fmt::format("another follower with the name {} leads", quoted(name)));
  }
  if (!take(name_lock(name))) throw Error(name_in_use(name));
  thread_ = std::jthread([this](const std::stop_token& stop) { keep(stop); });
}

void LeaderLock::keep(const std::stop_token& stop) {
  try {
    while (sleep_unless_stopped(db::kLeaderPulse, stop)) connection_.query("do 0", db::kLeaderSilence);
  } catch (const Error& error) {
    const std::lock_guard lock(mutex_);
    loss_ = error.what();
  }
}

void LeaderLock::require_held() const {
  const std::lock_guard lock(mutex_);
  if (!loss_.empty()) throw ConnectionError(fmt::format("the leader's lock is gone: {}", loss_));
}

bool has_leader(Connection& connection, const std::string& name) {
  return connection.query(fmt::format("select is_used_lock({})", database_lock(connection, name))).number(0, 0) != 0;
}

std::optional<std::string> find_leader(Connection& connection, const std::string& name) {
  // A leader that is ending lets go of one lock before the other, so that is looked at again.
  const std::vector<Result> holders =
      connection.query_each(fmt::format("select is_used_lock({0}); select is_used_lock({1}); select is_used_lock({0})",
                                        name_lock(name), database_lock(connection, name)));
  const std::uint64_t id = holders[0].number(0, 0);
  if (id == 0 || id != holders[2].number(0, 0)) return std::nullopt;
  if (id != holders[1].number(0, 0)) throw ConfigError(name_in_use(name));
  const Result found =
      connection.query(fmt::format("select host from information_schema.processlist where id = {}", id));
  const std::string host = found.rows.empty() ? "" : found.text(0, 0);
  return host.substr(0, host.rfind(':'));
}

}  // namespace freshet::mysql
