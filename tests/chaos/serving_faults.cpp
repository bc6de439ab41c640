#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <list>

#include "chaos/await.h"
#include "chaos/faults.h"
#include "support/gateway/raw_client.h"

namespace freshet::chaos {
namespace {

using support::RawClient;
using testing::HasSubstr;
using testing::StartsWith;

RawClient client_of(const Round& round, std::size_t node) {
  return RawClient(round.rig.nodes.at(node).gateway.number());
}

/// Returns once a gateway has given a row that was committed after the call.
void expect_a_load(Round& round, int row) {
  round.traffic.await_commits(5);
  const Version committed = round.sql.versions().at(static_cast<std::size_t>(row));
  const std::string reply = client_of(round, Rig::kVeteran)({"FRESHET.GET", fmt::format("account:{}", row), "LATEST"});
  ASSERT_THAT(reply, StartsWith("\""));
  EXPECT_GE(std::stoll(reply.substr(1)), committed);
}

}  // namespace

Fault restart_without_database() {
  const auto play = [](Round& round) {
    Rig& rig = round.rig;
    round.with_a_backlog([&] { rig.database.stop(); });
    rig.nodes[Rig::kMortal].process->kill();
    rig.start(Rig::kMortal);
    const std::string id = std::to_string(++rig.last_version);
    EXPECT_THAT(client_of(round, Rig::kMortal).pipeline({{"SET", "session", "a"}, {"SET", "entry:" + id, id}}),
                testing::Each("OK"));
    rig.database.start();
    round.await_recovery();
    round.flush();
    EXPECT_THAT(round.sql("select count(*) from entry where id = " + id), testing::ElementsAre(1));
  };
  return {"A gateway starts while the database is down", play};
}

Fault reload_rules() {
  const auto play = [](Round& round) {
    Rig& rig = round.rig;
    const int failures = round.traffic.failures();
    const std::string added = "[[cache]]\nkey = 'added:{id}'\nload = 'select version from account where id = :id'\n";
    for (const std::string& more : {added, std::string("[[cache"), std::string()}) {
      for (std::size_t node = 0; node < rig.nodes.size(); ++node) {
        EXPECT_THAT(rig.reload(node, more), StartsWith(more == "[[cache" ? "the reload was refused" : "reloaded"));
        round.traffic.await_commits(3);
      }
    }
    round.await_recovery();
    EXPECT_EQ(round.traffic.failures(), failures);
  };
  return {"A rule is added and removed by SIGHUP, with a bad file in between", play};
}

Fault rename_column() {
  const auto play = [](Round& round) {
    round.sql("alter table entry rename column value to amount");
    await("the rule to be named", [&] {
      return round.rig.nodes[Rig::kVeteran].process->log().find("`write` of the rule \"entry:{id}\" does not run") !=
             std::string::npos;
    });
    expect_a_load(round, 0);
    round.sql("alter table entry rename column amount to value");
    round.await_recovery();
  };
  return {"A migration takes a column from a write-behind rule, and gives it back", play};
}

Fault lock_row() {
  const auto play = [](Round& round) {
    const std::string id = std::to_string(++round.rig.last_version);
    Sql holder = round.rig.database.session();
    holder(fmt::format("begin; insert into entry values ({}, 0)", id));
    EXPECT_EQ(client_of(round, Rig::kVeteran)({"SET", "entry:" + id, id}), "OK");
    const auto await_later_writes = [&] {
      const Version since = round.rig.last_version;
      await("later writes",
            [&] { return round.sql(fmt::format("select count(*) from entry where id > {}", since)).at(0) >= 10; });
    };
    await_later_writes();
    round.rig.nodes[Rig::kMortal].process->kill();
    await_later_writes();
    round.rig.start(Rig::kMortal);
    holder("rollback");
    round.await_recovery();
    round.flush();
    EXPECT_THAT(round.sql("select value from entry where id = " + id), testing::ElementsAre(std::stoll(id)));
  };
  return {"A row is locked under write-behind, and a gateway is killed meanwhile", play};
}

Fault hog_memory() {
  const auto play = [](Round& round) {
    const std::string most_of_a_set = "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$6000001\r\n" + std::string(6'000'000, 'x');
    const int failures = round.traffic.failures();
    std::list<RawClient> hogs;
    for (int count = 0; count < 8; ++count) hogs.push_back(client_of(round, Rig::kVeteran));
    for (RawClient& hog : hogs) hog.send_bytes(most_of_a_set);
    await("a client to be refused", [&] {
      return std::ranges::any_of(hogs,
                                 [](RawClient& hog) { return hog.try_receive().value_or("").starts_with("-OOM"); });
    });
    round.await_recovery();
    EXPECT_EQ(round.traffic.failures(), failures);
  };
  return {"Clients send more than max_memory", play};
}

Fault make_two_hosts_writable() {
  const auto play = [](Round& round) {
    Rig& rig = round.rig;
    const std::unique_ptr<sandbox::PostgresServer> rival = rig.database.make_rival();
    for (Node& node : rig.nodes) node.links.database.at(1 - rig.primary_host).open(rival->port());
    await("nothing to be cached", [&] { return cached_on(*rig.redis_primaries().front()).empty(); });
    round.traffic.await_commits(10);
    EXPECT_THAT(client_of(round, Rig::kVeteran)({"FRESHET.GET", "account:0", "LATEST"}), HasSubstr("both writable"));
    for (Node& node : rig.nodes) node.links.database.at(1 - rig.primary_host).cut();
    round.await_recovery();
  };
  return {"A second host of the database is writable", play};
}

Fault freeze_redis() {
  const auto play = [](Round& round) {
    round.rig.redis->signal(SIGSTOP);
    const Instant frozen = now();
    EXPECT_THAT(client_of(round, Rig::kVeteran)({"GET", "account:1"}), StartsWith("\""));
    round.note("a load after " + format_duration(now() - frozen));
    expect_a_load(round, 0);
    round.rig.redis->signal(SIGCONT);
    round.await_recovery();
  };
  return {"Redis freezes, and thaws", play};
}

Fault freeze_shard() {
  const auto play = [](Round& round) {
    sandbox::RedisCluster& cluster = *round.rig.cluster;
    const std::vector<sandbox::RedisServer*> primaries = round.rig.redis_primaries();
    for (const sandbox::RedisServer* server : primaries)
      server->call({"CONFIG", "SET", "cluster-require-full-coverage", "no"});
    const std::size_t frozen = cluster.owner_of(cluster.slot_of("account:0"));
    primaries.at(frozen)->signal(SIGSTOP);
    const Instant began = now();
    round.traffic.await_commits(20);
    const Versions rows = round.sql.versions();
    for (std::size_t shard = 0; shard < primaries.size(); ++shard) {
      if (shard != frozen)
        await("a live shard's deletes", [&] { return older_than(rows, cached_on(*primaries[shard])).empty(); });
    }
    round.note("the live shards were fresh after " + format_duration(now() - began));
    expect_a_load(round, 0);
    primaries.at(frozen)->signal(SIGCONT);
    round.await_recovery();
  };
  return {"One shard freezes, and thaws", play};
}

}  // namespace freshet::chaos
