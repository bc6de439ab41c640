#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>

#include "chaos/faults.h"
#include "chaos/usage.h"
#include "support/environment.h"
#include "support/labels.h"

namespace freshet::chaos {
namespace {

LABEL_FILE({soak, no_asan});

std::string setting(const char* variable, const char* otherwise) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

/// The leader's record of changes grows up to its bound, which the faults would take many minutes to reach.
void fill_journal(Rig& rig) {
  constexpr int kMostCommits = 100'000;
  Sql sql = rig.database.session();
  redis::Connection gateway = rig.connect_to_gateway(Rig::kVeteran);
  const std::string unwritten = fmt::format("account:{}", kBusyRows);
  for (int commits = 1; commits <= kMostCommits; ++commits) {
    sql(fmt::format("insert into entry values (-{}, 0)", commits));
    // It waits for the follower, so each commit is recorded by itself, as in the rounds.
    gateway.call({"FRESHET.GET", unwritten, "LATEST"});
    if (commits % 1000 != 0 || rig.freshet({"explain", unwritten}).find("are forgotten") == std::string::npos) continue;
    fmt::print("The journal is full after {} commits.\n", commits);
    return;
  }
  throw Error("The journal has no bound.");
}

/// Plays the faults in an order of the seed's, over and over, on the same processes.
void soak(Rig& rig, Faults faults, std::mt19937& random, Millis duration) {
  // A leader lets go of the log only once it has led for five seconds. With no lull, each would replay more than the
  // last.
  const Fault lull{"Nothing fails", [](Round& round) { round.traffic.await_commits(600); }};
  fill_journal(rig);
  Usage usage;
  const Instant end = now() + duration;
  for (std::size_t round = 0; round < 3 || now() < end; ++round) {
    if (round % faults.size() == 0) std::ranges::shuffle(faults, random);
    if (round % 3 == 2) Round::play(rig, lull, static_cast<unsigned>(random()));
    Round::play(rig, faults[round % faults.size()], static_cast<unsigned>(random()));
    if (testing::Test::HasFailure()) return;
    const Usage::Sample sample = Usage::of(rig.nodes[Rig::kVeteran].process->process().pid());
    fmt::print("  {} kB, {} descriptors, {} threads\n", sample.kilobytes, sample.descriptors, sample.threads);
    usage.add(sample);
  }
  fmt::print("{}\n", usage.summary());
  EXPECT_THAT(usage.growth(), testing::IsEmpty());
}

/// Plays each of `faults` once. With FRESHET_SOAK it plays them and `more` for that long. FRESHET_FAULT chooses, of
/// both, those that have it in their name.
void play(Brand brand, RedisForm form, Faults faults, const Faults& more) {
  const Millis duration = parse_duration(setting("FRESHET_SOAK", "0s"));
  const std::string chosen = setting("FRESHET_FAULT", "");
  const unsigned seed = support::number_from_environment("FRESHET_SEED", 1);
  SCOPED_TRACE(fmt::format("FRESHET_SEED={}", seed));
  if (duration > Millis(0) || !chosen.empty()) faults.insert(faults.end(), more.begin(), more.end());
  std::erase_if(faults, [&](const Fault& fault) { return fault.name.find(chosen) == std::string::npos; });
  if (faults.empty()) GTEST_SKIP() << "No fault of this test has that name.";

  std::mt19937 random(seed);
  Rig rig(brand, form);
  if (duration > Millis(0)) return soak(rig, faults, random, duration);
  for (const Fault& fault : faults) {
    Round::play(rig, fault, static_cast<unsigned>(random()));
    if (testing::Test::HasFailure()) return;
  }
}

Faults binlog_faults() {
  return {kill_gateway(),
          pause_gateway(),
          stop_leader(),
          restart_database(),
          flush_all(),
          cut_redis_links(),
          cut_database_links(),
          black_hole_leader_to_redis(),
          black_hole_leader_to_database(),
          reload_rules(),
          lock_row(),
          freeze_redis(),
          restart_without_database()};
}

// The order of the faults leaves the lead where the next one needs it.
LABEL_TEST({tsan});
TEST(Chaos, ProcessesAndLinksOnPostgres) {
  play(Brand::postgres, RedisForm::single,
       {kill_gateway(), pause_gateway(), pause_leader(), kill_leader(), black_hole_leader_to_redis(), stop_leader(),
        black_hole_leader_to_database(), cut_redis_links(), cut_database_links()},
       {black_hole_redis_links(), black_hole_database_links()});
}

LABEL_TEST({tsan});
TEST(Chaos, ServersOnPostgres) {
  play(Brand::postgres, RedisForm::single,
       {flush_all(), flush_scripts(), kill_tracking(), roll_redis_back(), fill_memory_sparing_keys_without_ttl(),
        fill_memory_sparing_no_key(), restart_database(), crash_database(), promote_lagging_standby()},
       {roll_redis_far_back()});
}

LABEL_TEST({tsan});
TEST(Chaos, ServingOnPostgres) {
  play(Brand::postgres, RedisForm::single,
       {reload_rules(), hog_memory(), lock_row(), rename_column(), freeze_redis(), make_two_hosts_writable(),
        restart_without_database()},
       {});
}

LABEL_TEST({tsan});
TEST(Chaos, Sentinel) {
  play(Brand::postgres, RedisForm::sentinel, {kill_tracking(), kill_redis_primary(), switch_redis_primary()},
       {kill_leader(), pause_leader(), flush_all(), crash_database()});
}

LABEL_TEST({tsan});
TEST(Chaos, Cluster) {
  play(Brand::postgres, RedisForm::cluster,
       {freeze_shard(), kill_tracking(), kill_redis_primary(), switch_redis_primary(), reshard(), flush_all()},
       {kill_leader(), pause_leader(), flush_scripts(), promote_lagging_standby()});
}

TEST(Chaos, MariaDb) {
  play(Brand::mariadb, RedisForm::single,
       {pause_leader(), kill_leader(), kill_tracking(), roll_redis_back(), crash_database()}, binlog_faults());
}

TEST(Chaos, MySql) {
  if (!sandbox::MysqlInstallation::find(mysql::Flavour::mysql)) GTEST_SKIP() << "The server is not installed.";
  play(Brand::mysql, RedisForm::single,
       {pause_leader(), kill_leader(), kill_tracking(), roll_redis_back(), crash_database()}, binlog_faults());
}

}  // namespace
}  // namespace freshet::chaos
