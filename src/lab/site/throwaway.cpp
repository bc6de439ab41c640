#include "lab/site/throwaway.h"

#include <fmt/core.h>

#include "base/log.h"
#include "lab/site/table.h"
#include "os/poll_until.h"
#include "sandbox/commit_hold.h"
#include "sandbox/mysql_replica.h"

namespace freshet::lab {
namespace {

class PausedStandby final : public Replica {
 public:
  explicit PausedStandby(const sandbox::PostgresServer& primary)
      : server_(primary.make_standby()),
        primary_({.url = primary.url()}),
        standby_({.url = server_->url(), .standby = true}) {}

  std::string url() const override { return server_->url(); }

  void pause() override {
    // The flush position can be in the middle of a record. This one ends a record, and its commit flushes it.
    const std::string end = primary_.query("select pg_logical_emit_message(true, 'lab', '')").text(0, 0);
    await(fmt::format("select pg_last_wal_replay_lsn() >= '{}'", end));
    standby_.query("select pg_wal_replay_pause()");
    await("select pg_get_wal_replay_pause_state() = 'paused'");
  }

  void resume() override { standby_.query("select pg_wal_replay_resume()"); }

 private:
  void await(const std::string& condition) {
    if (os::poll_until([&] { return standby_.query(condition).flag(0, 0); }, kLabPatience)) return;
    throw Error(fmt::format("the standby did not catch up and pause. Its log:\n{}", server_->log()));
  }

  std::unique_ptr<sandbox::PostgresServer> server_;
  postgres::Connection primary_;
  postgres::Connection standby_;
};

/// The gateway's sessions cannot be told to wait for a standby, so a trigger tells them, while a lock is held.
class TriggeredHold final : public CommitHold {
 public:
  TriggeredHold(const sandbox::PostgresServer& server, const std::string& table)
      : wait_(server), connection_({.url = server.url()}) {
    connection_.execute(fmt::format(
        "set lock_timeout = 0; set statement_timeout = 0;"
        "create function hold_commit() returns trigger language plpgsql as $$ begin"
        " if not pg_try_advisory_xact_lock_shared(1) then perform set_config('synchronous_commit', 'on', true); end if;"
        " return new; end $$;"
        "create trigger hold_commit before update on {} for each row execute function hold_commit()",
        table));
  }

  ~TriggeredHold() override {
    try {
      connection_.execute("drop function hold_commit cascade");
    } catch (const Error& error) {
      log::debug("the trigger will go with its server: {}", error.what());
    }
  }

  void hold() override { connection_.query("select pg_advisory_lock(1)"); }
  bool is_holding() override { return wait_.is_holding(); }

  void release() override {
    connection_.query("select pg_advisory_unlock_all()");
    wait_.release();
  }

 private:
  sandbox::StandbyWait wait_;
  postgres::Connection connection_;
};

class ThrowawayPostgres final : public Throwaway {
 public:
  std::string url() const override { return server_.url(); }
  std::unique_ptr<Replica> make_replica() override { return std::make_unique<PausedStandby>(server_); }

  std::unique_ptr<CommitHold> make_commit_hold(const std::string& table) override {
    return std::make_unique<TriggeredHold>(server_, table);
  }

 private:
  static sandbox::PostgresOptions options() {
    sandbox::PostgresOptions options{.settings = sandbox::StandbyWait::kSettings};
    options.settings.emplace_back("max_connections=300");
    return options;
  }

  sandbox::PostgresServer server_{options()};
};

class PausedMysqlReplica final : public Replica {
 public:
  explicit PausedMysqlReplica(const sandbox::MysqlServer& primary)
      : replica_(primary, {.flavour = primary.flavour()}) {}

  std::string url() const override { return replica_.url("lab"); }

  void pause() override {
    replica_.catch_up();
    replica_.pause(true);
  }

  void resume() override { replica_.pause(false); }

 private:
  sandbox::MysqlReplica replica_;
};

class SemiSyncHold final : public CommitHold {
 public:
  explicit SemiSyncHold(const sandbox::MysqlServer& server) : wait_(server) {}

  void hold() override { wait_.hold(); }
  bool is_holding() override { return wait_.is_holding(); }
  void release() override { wait_.release(); }

 private:
  sandbox::SemiSyncWait wait_;
};

class ThrowawayMysql final : public Throwaway {
 public:
  explicit ThrowawayMysql(mysql::Flavour flavour)
      : server_({.flavour = flavour, .arguments = sandbox::SemiSyncWait::server_arguments(flavour)}) {
    mysql::Connection({.url = server_.url()}).query("set global max_connections = 300; create database lab");
  }

  std::string url() const override { return server_.url("lab"); }
  std::unique_ptr<Replica> make_replica() override { return std::make_unique<PausedMysqlReplica>(server_); }

  std::unique_ptr<CommitHold> make_commit_hold(const std::string& /*table*/) override {
    return std::make_unique<SemiSyncHold>(server_);
  }

 private:
  sandbox::MysqlServer server_;
};

}  // namespace

std::unique_ptr<Throwaway> Throwaway::start(bool mysql) {
  if (!mysql) return std::make_unique<ThrowawayPostgres>();
  return std::make_unique<ThrowawayMysql>(sandbox::MysqlInstallation::preferred_flavour());
}

}  // namespace freshet::lab
