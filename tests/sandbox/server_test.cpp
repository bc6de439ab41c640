#include <gmock/gmock.h>

#include <array>
#include <future>

#include "base/error.h"
#include "base/text.h"
#include "net/socket.h"
#include "os/poll_until.h"
#include "sandbox/postgres_server.h"
#include "sandbox/redis_server.h"

namespace freshet::sandbox {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// What a client program prints, its errors included.
std::string client_output(std::vector<std::string> arguments) {
  const os::Finished finished = os::run_program({.arguments = std::move(arguments)}, 60s);
  return std::string(trim(finished.out + finished.err));
}

std::string ask_psql(const PostgresServer& server, const std::string& sql, std::string_view user = "postgres") {
  return client_output({server.program("psql"), "-XAtqw", "-d", server.url("postgres", user), "-c", sql});
}

std::string ask_redis_cli(const RedisServer& server, std::vector<std::string> command) {
  command.insert(command.begin(), {"redis-cli", "-u", server.url()});
  return client_output(std::move(command));
}

TEST(SandboxPostgres, IsReadyForLogicalDecodingOnLoopbackOnly) {
  const PostgresServer server;
  EXPECT_EQ(ask_psql(server, "show wal_level; show server_encoding; show listen_addresses; show fsync"),
            "logical\nUTF8\n127.0.0.1\noff");
}

TEST(SandboxPostgres, AppliesItsOptions) {
  const PostgresServer server({.settings = {"wal_level=replica", "work_mem=1MB", "work_mem=2MB", R"(my.text=it's a \)"},
                               .xid_epoch = 7,
                               .durable = true});
  EXPECT_EQ(ask_psql(server, "show wal_level; show work_mem; show my.text; show fsync"), "replica\n2MB\nit's a \\\non");
  EXPECT_EQ(ask_psql(server, "select txid_current() >> 32"), "7");
}

TEST(SandboxPostgres, AsksOtherRolesForTheirPassword) {
  const PostgresServer server({.passwords = true});
  ASSERT_EQ(ask_psql(server, "create role app login password 'right'"), "");
  EXPECT_EQ(ask_psql(server, "select current_user", "app:right"), "app");
  EXPECT_THAT(ask_psql(server, "select current_user", "app:wrong"), HasSubstr("password authentication failed"));
}

TEST(SandboxPostgres, KeepsItsPortAndDataThroughAStopAndACrash) {
  PostgresServer server;
  const std::string url = server.url();
  ASSERT_EQ(ask_psql(server, "create table item as select 1 as id"), "");

  server.stop();
  EXPECT_THROW(net::Socket::connect("127.0.0.1", server.port(), now() + 60s), ConnectionError);
  server.start();
  EXPECT_THAT(server.log(), testing::Not(HasSubstr("automatic recovery")));
  ASSERT_EQ(ask_psql(server, "insert into item values (2)"), "");

  server.crash();
  server.start();
  EXPECT_THAT(server.log(), HasSubstr("automatic recovery"));
  EXPECT_EQ(server.url(), url);
  EXPECT_EQ(ask_psql(server, "select sum(id) from item"), "3");
}

TEST(SandboxPostgres, StreamsToAStandbyThatCanBePromoted) {
  PostgresServer primary;
  const auto standby = primary.make_standby();
  ASSERT_EQ(ask_psql(primary, "create table item as select 1 as id"), "");
  ASSERT_TRUE(os::poll_until([&] { return ask_psql(*standby, "table item") == "1"; }, 60s));
  EXPECT_EQ(ask_psql(primary, "select application_name from pg_stat_replication"), "standby");
  EXPECT_THAT(ask_psql(*standby, "insert into item values (2)"), HasSubstr("read-only"));

  primary.crash();
  standby->promote();
  EXPECT_EQ(ask_psql(*standby, "insert into item values (2) returning id"), "2");
}

TEST(SandboxPostgres, ShowsTheLogOfAFailedStart) {
  EXPECT_THAT([] { PostgresServer({.settings = {"no_such_setting=1"}}); },
              ThrowsMessage<Error>(HasSubstr("no_such_setting")));
  EXPECT_THROW(PostgresServer({.settings = {"fsync"}}), ConfigError);
}

TEST(SandboxPostgres, SaysHowToGetTheServer) {
  const os::TempDirectory empty;
  EXPECT_THAT([&] { PostgresServer({.bin_directory = empty.path()}); },
              ThrowsMessage<Error>(HasSubstr("Run scripts/deps, or set FRESHET_POSTGRES_BIN")));
}

TEST(SandboxRedis, ComesBackOnTheSamePortWithOnlyWhatWasSaved) {
  RedisServer server;
  const std::string url = server.url();
  ASSERT_EQ(ask_redis_cli(server, {"set", "saved", "1"}), "OK");
  ASSERT_EQ(ask_redis_cli(server, {"save"}), "OK");
  ASSERT_EQ(ask_redis_cli(server, {"set", "unsaved", "1"}), "OK");
  EXPECT_THAT([&] { server.start(); }, ThrowsMessage<Error>(HasSubstr("already running")));

  server.kill();
  server.start();
  EXPECT_EQ(server.url(), url);
  EXPECT_EQ(ask_redis_cli(server, {"keys", "*"}), "saved");
}

TEST(SandboxRedis, ShowsTheLogOfAFailedStart) {
  EXPECT_THAT([] { RedisServer({.arguments = {"--no-such-setting", "1"}}); },
              ThrowsMessage<Error>(HasSubstr("no-such-setting")));
}

TEST(SandboxServers, MoveToAnotherPortIfTheFirstIsTaken) {
  ServerProcess server("The server");
  std::vector<std::uint16_t> offered;
  const auto command = [&](std::uint16_t port) {
    offered.push_back(port);
    return os::ProcessOptions{
        .arguments = {"sh", "-c", offered.size() == 1 ? "echo Address already in use" : "echo up; exec sleep 600"}};
  };
  server.start(command, [](pid_t /*pid*/, std::string_view log) { return log == "up\n"; });
  EXPECT_THAT(offered, testing::ElementsAre(testing::Ne(server.port()), server.port()));
}

TEST(SandboxServers, StartOnSeveralThreadsAndOutliveThem) {
  struct Pair {
    PostgresServer postgres;
    RedisServer redis;
  };
  std::array<std::future<std::unique_ptr<Pair>>, 3> starts;
  for (auto& start : starts) start = std::async(std::launch::async, [] { return std::make_unique<Pair>(); });
  for (auto& start : starts) {
    const std::unique_ptr<Pair> pair = start.get();
    EXPECT_EQ(ask_psql(pair->postgres, "create table mine (); show port"), std::to_string(pair->postgres.port()));
    EXPECT_EQ(ask_redis_cli(pair->redis, {"incr", "mine"}), "1");
  }
}

}  // namespace
}  // namespace freshet::sandbox
