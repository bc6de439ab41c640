#include "base/text.h"
#include "lab_run.h"
#include "os/files.h"
#include "redis/store/commands.h"
#include "support/deployment.h"
#include "support/mysql_deployment.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Every key with its value, and whether a command has been run that could touch others' keys or the settings.
Keys redis_contents(BaseDeployment& shop) {
  Keys contents;
  for (const redis::Reply& key : shop.cache().call({"KEYS", "*"}).elements) {
    contents.push_back(key.text + "=" + shop.cache().call({"DUMP", key.text}).text);
  }
  std::ranges::sort(contents);
  const std::string statistics = shop.cache().call({"INFO", "commandstats"}).text;
  for (const char* command : {"cmdstat_config|set", "cmdstat_flushdb", "cmdstat_flushall", "cmdstat_scan"}) {
    contents.push_back(redis::info_field(statistics, command));
  }
  return contents;
}

std::string postgres_contents(Deployment& shop) {
  return shop
      .admin(
          "select string_agg(name, ' ' order by name) from (select relname::text from pg_class"
          " union all select slot_name from pg_replication_slots union all select pubname from pg_publication"
          " union all select evtname from pg_event_trigger union all select nspname from pg_namespace"
          " union all select name || setting from pg_file_settings union all select item::text from item) as "
          "found(name)")
      .text(0, 0);
}

/// Runs a lab that would take ten minutes, and has `interrupt` end it while its follower is at work.
int status_of_interrupted_lab(Deployment& shop, const std::function<void(os::Process&)>& interrupt, std::string& log) {
  const std::filesystem::path file = shop.directory() / "lab.log";
  os::Process lab(
      {.arguments = on_servers_of(shop, {FRESHET_BINARY, "lab", "--load-only", "--strategy", "freshet", "--workload",
                                         "realistic", "--keys", "1000", "--threads", "2", "--duration", "10m"}),
       .stderr_file = file});
  EXPECT_TRUE(eventually([&] { return shop.cache().call({"DBSIZE"}).integer > 500; }));
  EXPECT_EQ(shop.admin("select from pg_replication_slots").rows(), 1);
  EXPECT_EQ(shop.admin("select from pg_event_trigger").rows(), 0);
  interrupt(lab);
  const int status = lab.wait(2 * kPatience).value_or(-1);
  log = os::read_file(file);
  EXPECT_THAT(log, testing::Not(HasSubstr("Sanitizer")));
  return status;
}

void stock_shop(Deployment& shop) {
  shop.sql("create table item (id int primary key); insert into item values (1)");
  shop.put({"item:1", "freshet_lab_of_mine:1"});
}

TEST(LabOnUsersServers, SkipsWhatWouldChangeSettingsAndLeavesPostgresAsItWas) {
  Deployment shop({.superuser = false, .redis_database = 3});
  stock_shop(shop);
  const auto before = std::pair(postgres_contents(shop), redis_contents(shop));
  const nlohmann::json report =
      lab_json(on_servers_of(shop, {"--strategy", "double-delete-queued,write-behind,log-refresh,freshet", "--race",
                                    join(kRaceNames, ","), "--workload", "with-readers,realistic-lru", "--runs", "1",
                                    "--threads", "2", "--writes", "2", "--readers", "1"}));
  EXPECT_THAT(field_of_each(report.at("skipped"), "name"),
              ElementsAre("commit-not-visible", "lagging-replica", "realistic-lru"));
  EXPECT_THAT(field_of_each(report.at("load"), "workload"),
              testing::AllOf(testing::SizeIs(4), testing::Each("with-readers")));
  ASSERT_EQ(outcomes_in(report).size(), 4);
  for (const auto& [strategy, outcomes] : outcomes_in(report)) {
    EXPECT_EQ(outcomes, std::string(kKnownOutcomes.at(strategy)).replace(6, 2, "--")) << strategy;
  }
  EXPECT_EQ(std::pair(postgres_contents(shop), redis_contents(shop)), before);
}

TEST(LabOnUsersServers, LeavesMariaDbAsItWas) {
  if (!is_installed(Engine::mariadb)) GTEST_SKIP() << "The server is not installed.";
  MysqlDeployment shop(Engine::mariadb, {.grants = "all on shop.*; replication slave, replication client on *.*"});
  shop.sql("create table item (id int primary key)");
  const Keys before = redis_contents(shop);
  const nlohmann::json report = lab_json(
      on_servers_of(shop, {"--strategy", "write-behind,freshet", "--race", "redis-loses-writes", "--races-only"}));
  EXPECT_THAT(field_of_each(report.at("races"), "outcome"), ElementsAre("write-lost", "stale-briefly"));
  EXPECT_THAT(shop.sql("show tables").rows, ElementsAre(db::Values{"item"}));
  EXPECT_EQ(redis_contents(shop), before);
}

TEST(LabOnUsersServers, SkipsTheStrategiesThatTheyCannotRun) {
  Deployment shop(
      {.postgres = {.settings = {"wal_level=replica"}}, .redis = {.arguments = {"--maxmemory-policy", "allkeys-lru"}}});
  stock_shop(shop);
  const auto before = std::pair(postgres_contents(shop), redis_contents(shop));
  const os::Finished finished =
      run_lab(on_servers_of(shop, {"--strategy", "lease,write-behind,freshet", "--race", "slow-reader"}));
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(finished.out, testing::ContainsRegex("write-behind +-\n  lease +fresh\n  freshet +-\n"));
  EXPECT_THAT(finished.out,
              testing::ContainsRegex("Skipped write-behind: .*allkeys-lru.*\nSkipped freshet: .*wal_level"));
  EXPECT_THAT(finished.out + finished.err, testing::Not(HasSubstr("open-sesame")));
  EXPECT_EQ(std::pair(postgres_contents(shop), redis_contents(shop)), before);
}

TEST(LabOnUsersServers, MakesNoSlotThatNothingBounds) {
  Deployment shop({.postgres = {.settings = {"max_slot_wal_keep_size=-1"}}});
  stock_shop(shop);
  const auto before = postgres_contents(shop);
  const os::Finished finished = run_lab(on_servers_of(shop, {"--strategy", "lease,freshet", "--race", "slow-reader"}));
  EXPECT_THAT(finished.out, HasSubstr("Skipped freshet: max_slot_wal_keep_size is unlimited")) << finished.err;
  EXPECT_EQ(postgres_contents(shop), before);
}

TEST(LabOnUsersServers, NeitherEvictsTheirKeysNorWaitsForTheirTransaction) {
  Deployment shop({.redis = {.arguments = {"--maxmemory", "8mb", "--maxmemory-policy", "allkeys-lru"}}});
  stock_shop(shop);
  const auto before = std::pair(postgres_contents(shop), redis_contents(shop));
  shop.sql("begin; update item set id = 2");
  const os::Finished finished = run_lab(on_servers_of(shop, {"--strategy", "lease,freshet", "--race", "slow-reader",
                                                             "--workload", "realistic", "--max-staleness", "1s"}));
  shop.sql("rollback");
  EXPECT_EQ(finished.status, 1) << finished.err;
  EXPECT_THAT(finished.out, testing::ContainsRegex("Skipped realistic: .*maxmemory.*\nSkipped freshet: .*stays open"));
  EXPECT_THAT(finished.out, HasSubstr("No workload was run"));
  EXPECT_EQ(std::pair(postgres_contents(shop), redis_contents(shop)), before);
}

TEST(LabOnUsersServers, CleansUpAfterASignalOrAFailure) {
  Deployment shop;
  stock_shop(shop);
  const auto before = std::pair(postgres_contents(shop), redis_contents(shop));
  std::string log;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    EXPECT_EQ(status_of_interrupted_lab(shop, [number](os::Process& lab) { lab.signal(number); }, log), 1) << log;
    EXPECT_EQ(std::pair(postgres_contents(shop), redis_contents(shop)), before) << number;
  }

  EXPECT_EQ(status_of_interrupted_lab(shop, [&shop](os::Process& /*lab*/) { shop.redis.kill(); }, log), 2) << log;
  EXPECT_THAT(log, HasSubstr("could not remove the Redis keys that match *freshet_lab_"));
  EXPECT_EQ(postgres_contents(shop), before.first);
}

}  // namespace
}  // namespace freshet::support
