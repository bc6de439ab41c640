#include <fmt/core.h>

#include "support/gateway/write_behind.h"
#include "support/labels.h"
#include "support/sanitized.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;

class WriteBehind : public BrandTest {};

LABEL_SUITE({tsan}, Brand::postgres);
LABEL_TEST({quick}, Brand::postgres);
TEST_P(WriteBehind, IsReadableAtOnceAndSetsARefusedWriteAside) {
  Site site(GetParam());
  site.serve(item_rule("item:{id}", kLoadName + kUpdateName + kDeleteItem + kBehind));
  BaseDeployment& servers = site.servers();
  RawClient client = site.client();
  client({"MGET", "item:1", "item:2"});
  Site::Sql holder = hold_flusher(site, is_postgres());
  EXPECT_THAT(client.pipeline({{"SET", "item:1", "a"},
                               {"SET", "item:1", "b"},
                               {"SET", "item:1", "poison"},
                               {"SET", "item:9", "no row"},
                               {"DEL", "item:2"}}),
              ElementsAre("OK", "OK", "OK", "OK", "1"));
  client({"FRESHET.FRESHNESS", "latest"});
  EXPECT_EQ(client({"MGET", "item:1", "item:2", "item:9"}), R"(["poison", nil, "no row"])");
  EXPECT_THAT(client({"FRESHET.FLUSH", "1"}), StartsWith("-TIMEOUT"));
  EXPECT_THAT(client({"FLUSHDB"}), StartsWith("-ERR this would lose"));
  EXPECT_EQ(backlog_of(site).at("backlog"), 5);
  EXPECT_EQ(site.sql("select name from item order by id"), "tea\npot");

  holder = nullptr;
  EXPECT_THAT(client({"FRESHET.FLUSH"}), StartsWith("-DEADLETTER"));
  EXPECT_EQ(client({"FRESHET.FLUSH"}), "OK");
  client({"FRESHET.FRESHNESS", "eventual"});
  EXPECT_EQ(client({"MGET", "item:1", "item:2", "item:9"}), R"(["b", nil, nil])");
  EXPECT_EQ(site.sql("select name from item"), "b");
  EXPECT_THAT(servers.freshet({"status"}).out, HasSubstr("SQL has refused 2 writes"));
  EXPECT_THAT(servers.freshet({"dead-letters"}).out,
              HasSubstr(R"(SET "item:9" "no row"  SQL refused it: `write` matched no row)"));

  const std::string lines = servers.freshet({"dead-letters", "--json"}).out;
  const nlohmann::json poison = nlohmann::json::parse(lines.substr(0, lines.find('\n')));
  EXPECT_EQ(poison.at("value"), "poison");
  EXPECT_EQ(servers.freshet({"dead-letters", "drop"}).status, 2);
  EXPECT_EQ(servers.freshet({"dead-letters", "drop", poison.at("id"), "1-1"}).status, 2);
  EXPECT_EQ(servers.succeed({"dead-letters", "drop", poison.at("id")}), "Dropped 1 dead letter.\n");
  site.sql("insert into item values (9, 'empty')");
  EXPECT_EQ(servers.succeed({"dead-letters", "retry", "--all"}), "Put 1 write at the end of the backlog.\n");
  EXPECT_EQ(client({"FRESHET.FLUSH"}), "OK");
  EXPECT_EQ(site.sql("select name from item where id = 9"), "no row");
  EXPECT_EQ(backlog_of(site),
            nlohmann::json::parse(R"({"backlog": 0, "oldest_age_ms": null, "dead_letters": 0, "bytes": 0})"));

  servers.stop();
  EXPECT_THAT(servers.succeed({"teardown"}), HasSubstr(R"(done: drop the table "freshet_flushed")"));
  EXPECT_THAT(servers.freshet({"check"}).out, HasSubstr(R"(needs the table "freshet_flushed")"));
  if (is_postgres()) return;
  site.sql(servers.succeed({"setup", "--print"}));
  EXPECT_EQ(servers.freshet({"check"}).status, 0);
}

/// Has a trigger raise each error for the name "bad-N", where N is its place. An error is a SQLSTATE and a MYSQL_ERRNO.
void raise_on_update(Site& site, bool postgres, const std::vector<std::pair<std::string, int>>& errors) {
  std::string body;
  for (std::size_t place = 0; place < errors.size(); ++place) {
    // libmariadb reads the highest code differently with a long message.
    const std::string message = fmt::format("no {}{}", place, std::string(place % 2 == 0 ? 0 : 120, '!'));
    const auto& [state, code] = errors[place];
    body += fmt::format(
        "if new.name = 'bad-{}' then {}; end if;", place,
        postgres ? fmt::format("raise '{}' using errcode = '{}'", message, state)
                 : fmt::format("signal sqlstate '{}' set mysql_errno = {}, message_text = '{}'", state, code, message));
  }
  site.sql(postgres ? fmt::format(
                          "create function veto() returns trigger language plpgsql as $$ begin {} return new; end $$;"
                          "create trigger veto before update on item for each row execute function veto()",
                          body)
                    : fmt::format("create trigger veto before update on item for each row begin {} end", body));
}

TEST_P(WriteBehind, IsNotHeldUpByATriggerWhateverErrorItRaises) {
  Site site(GetParam());
  // MariaDB does not allow the highest code.
  const int highest = GetParam() == Brand::mysql ? 65535 : 65534;
  const std::vector<std::pair<std::string, int>> errors{
      {"45000", highest}, {"45000", highest}, {"45000", 30001}, {"HY000", 6001}, {"45000", 2013}, {"HY000", 2006},
      {"08006", 5001},    {"08S01", 1053},    {"70100", 1927},  {"45000", 1213}, {"40001", 1213}, {"40P01", 1205},
      {"55P03", 1205},    {"57014", 1317},    {"42501", 1142},  {"25006", 1290}, {"57P01", 1153}, {"42P01", 1146}};
  raise_on_update(site, is_postgres(), errors);
  site.serve(item_rule("item:{id}", kUpdateName + kBehind) + item_rule("now:{id}", kUpdateName));
  RawClient client = site.client();
  for (std::size_t place = 0; place < errors.size(); ++place) {
    const std::string name = fmt::format("bad-{}", place);
    ASSERT_THAT(client.pipeline({{"SET", "now:1", name}, {"SET", "item:1", name}, {"FRESHET.FLUSH"}}),
                ElementsAre(StartsWith(fmt::format("-ERR no {}", place)), "OK", StartsWith("-DEADLETTER")));
  }
  EXPECT_THAT(client.pipeline({{"SET", "now:1", "a"}, {"SET", "item:2", "b"}, {"FRESHET.FLUSH"}}), testing::Each("OK"));
  EXPECT_EQ(site.sql("select name from item order by id"), "a\nb");
  EXPECT_EQ(backlog_of(site).at("dead_letters"), errors.size());
  EXPECT_THAT(site.servers().freshet({"dead-letters"}).out, HasSubstr(R"("bad-4"  SQL refused it: no 4)"));
}

INSTANTIATE_TEST_SUITE_P(On, WriteBehind, kEveryBrand, testing::PrintToStringParamName());

TEST(WriteBehindLimits, RefusesWritesThatItCouldNotKeep) {
  Site site;
  site.redis({"CONFIG", "SET", "maxmemory-policy", "allkeys-lru"});
  const std::string rules =
      item_rule("item:{id}", kLoadName + kUpdateName + kBehind) +
      item_rule("json:{id}", "format = 'json'\nwrite = 'update item set name = :name where id = :id'\n" + kBehind);
  site.configure(rules);
  site.servers().succeed({"setup"});
  EXPECT_THAT(site.servers().freshet({"run"}).err, HasSubstr("maxmemory-policy is allkeys-lru"));
  site.redis({"CONFIG", "SET", "maxmemory-policy", "volatile-lru"});
  site.serve(rules, "max_backlog = '1KB'");

  RawClient client = site.client();
  EXPECT_THAT(client({"SET", "json:1", "{}"}), HasSubstr(R"(no field "name")"));
  Site::Sql holder = hold_flusher(site);
  std::vector<Keys> writes(9);
  for (std::size_t serial = 0; serial < writes.size(); ++serial)
    writes[serial] = {"SET", "item:1", std::to_string(serial)};
  const Keys replies = client.pipeline(writes);
  EXPECT_EQ(std::ranges::count(replies, "OK"), 7);
  EXPECT_THAT(replies.back(), StartsWith("-OOM the write-behind backlog is full"));
  EXPECT_EQ(client({"GET", "item:1"}), bulk("6"));

  site.servers().stop();
  holder = nullptr;
  EXPECT_THAT(site.servers().succeed({"teardown"}), HasSubstr(R"(kept: the table "freshet_flushed")"));
  site.serve(rules);
  client = site.client();
  EXPECT_EQ(client({"FRESHET.FLUSH"}), "OK");
  EXPECT_EQ(site.sql("select name from item where id = 1"), "6");

  site.redis({"CONFIG", "SET", "maxmemory-policy", "allkeys-lfu"});
  EXPECT_TRUE(eventually([&] { return client({"SET", "item:1", "x"}).starts_with("-ERR Redis's maxmemory-policy"); }));
}

TEST(WriteBehindLimits, NoOneWriteHoldsUpTheRestForGood) {
  Site site;
  site.serve(item_rule("item:{id}", kUpdateName + kBehind) +
             item_rule("query:{id}", "write = 'update item set name = :value::tsquery where id = :id'\n" + kBehind));
  RawClient client = site.client();
  // PostgreSQL calls this value a syntax error.
  EXPECT_THAT(client.pipeline({{"SET", "query:1", "a b &"}, {"SET", "item:2", "a"}, {"FRESHET.FLUSH"}}),
              ElementsAre("OK", "OK", StartsWith("-DEADLETTER")));

  const Site::Sql holder = site.connect();
  holder("begin; select from item where id = 1 for update");
  client.pipeline({{"SET", "item:1", "locked"}, {"SET", "item:2", "b"}});
  EXPECT_TRUE(site.servers().follower().logs(R"(That holds up the write to "item:1")"));
  site.servers().succeed({"dead-letters", "skip"});
  EXPECT_THAT(client({"FRESHET.FLUSH"}), StartsWith("-DEADLETTER"));
  EXPECT_EQ(site.sql("select name from item order by id"), "tea\nb");
  EXPECT_THAT(site.servers().freshet({"dead-letters"}).out, HasSubstr("skipped by hand"));
}

TEST(WriteBehindLimits, AMigrationMakesNoDeadLetter) {
  Site site;
  site.serve(item_rule("item:{id}", site.upsert_name() + kBehind));
  RawClient client = site.client();
  EXPECT_THAT(client.pipeline({{"SET", "item:3", "small"}, {"FRESHET.FLUSH"}}), testing::Each("OK"));
  site.change("alter table item alter id type bigint");
  EXPECT_THAT(client.pipeline({{"SET", "item:5000000000", "big"}, {"FRESHET.FLUSH"}}), testing::Each("OK"));
  EXPECT_EQ(site.sql("select name from item where id = 5000000000"), "big");
}

TEST(WriteBehindLimits, WaitsForReplicas) {
  Site site;
  site.serve(item_rule("item:{id}", kLoadName + kUpdateName + kBehind), "wait_replicas = 1");
  RawClient client = site.client();
  EXPECT_THAT(client({"SET", "item:1", "alone"}), StartsWith("-NOREPLICAS only 0 of 1 replica"));
  site.redis({"CONFIG", "SET", "repl-diskless-sync-delay", "0"});
  const sandbox::RedisServer replica({{"--replicaof", "127.0.0.1", std::to_string(site.servers().redis.port())}});
  const Site::Sql holder = hold_flusher(site);
  EXPECT_TRUE(eventually([&] { return client({"SET", "item:2", "safe"}) == "OK"; }));
  EXPECT_THAT(RawClient(replica.port())({"HGET", "freshet:freshet:{behind:0}:overlay", "item:2"}),
              testing::EndsWith(" Ssafe\""));
}

TEST(WriteBehindLimits, NeedsAnAofOrAReplicaAndWaitsForTheReplica) {
  Site site;
  BaseDeployment& servers = site.servers();
  const std::string rules = item_rule("item:{id}", kUpdateName + kBehind);
  const std::string strict = "allow_volatile_backlog = false";
  const std::string refusal = "Redis has no AOF and no replica";
  site.configure(rules, strict);
  servers.succeed({"setup"});
  for (const char* command : {"check", "run"}) {
    const os::Finished finished = servers.freshet({command});
    EXPECT_EQ(finished.status, 1);
    EXPECT_THAT(finished.out + finished.err, testing::AllOf(HasSubstr(refusal), HasSubstr("allow_volatile_backlog")));
  }
  site.redis({"CONFIG", "SET", "appendonly", "yes"});
  site.serve(rules, strict);
  RawClient client = site.client();
  const auto comes_to_reply = [&](const std::string& start) {
    return eventually([&] { return client({"SET", "item:1", "probe"}).starts_with(start); });
  };
  EXPECT_EQ(client({"SET", "item:2", "logged"}), "OK");
  site.redis({"CONFIG", "SET", "appendonly", "no"});
  EXPECT_TRUE(comes_to_reply("-ERR " + refusal));
  EXPECT_THAT(client.pipeline({{"SET", "item:2", "refused"}, {"FRESHET.FLUSH"}}),
              ElementsAre(HasSubstr(refusal), "OK"));
  EXPECT_EQ(site.sql("select name from item where id = 2"), "logged");

  sandbox::RedisServer replica({{"--replicaof", "127.0.0.1", std::to_string(servers.redis.port())}});
  EXPECT_TRUE(comes_to_reply("OK"));
  site.redis({"ACL", "SETUSER", "default", "-wait"});
  EXPECT_THAT(servers.freshet({"check"}).out, HasSubstr("wait_replicas = 0"));
  EXPECT_THAT(client({"SET", "item:2", "unsure"}), testing::AllOf(StartsWith("-NOREPLICAS"), HasSubstr("NOPERM")));
  site.redis({"ACL", "SETUSER", "default", "+wait"});
  replica.signal(SIGSTOP);
  EXPECT_THAT(client({"SET", "item:2", "alone"}), StartsWith("-NOREPLICAS only 0 of 1 replica"));
  replica.kill();
  EXPECT_TRUE(comes_to_reply("-ERR " + refusal));

  // The replica may come back, and the follower is needed meanwhile.
  servers.stop();
  servers.start();
  EXPECT_TRUE(servers.follower().logs(refusal));
  servers.sync();
  EXPECT_THAT(site.client()({"SET", "item:2", "refused"}), HasSubstr(refusal));
}

TEST(WriteBehindHistory, ARedisThatGoesBackOrIsEmptiedRepeatsNothingAndSkipsNothing) {
  Site site;
  site.serve(item_rule("item:{id}", "write = 'update item set name = name || :value where id = :id'\n" + kBehind));
  RawClient client = site.client();
  Site::Sql holder = hold_flusher(site);
  client({"SET", "item:1", "-a"});
  site.redis({"SAVE"});
  holder = nullptr;
  // Later ids are then below SQL's mark, as after a failover to a server whose clock is behind.
  site.redis({"XSETID", "freshet:freshet:{behind:0}:stream", "9000000000000-0"});
  EXPECT_THAT(client.pipeline({{"FRESHET.FLUSH"}, {"SET", "item:1", "-b"}, {"FRESHET.FLUSH"}}), testing::Each("OK"));

  site.servers().redis.kill();
  site.servers().redis.start();
  site.postgres().reconnect();
  EXPECT_TRUE(eventually([&] { return client({"PING"}) == "PONG"; }));
  EXPECT_THAT(client.pipeline({{"SET", "item:1", "-c"}, {"FRESHET.FLUSH"}}), testing::Each("OK"));
  site.redis({"XSETID", "freshet:freshet:{behind:0}:stream", "9000000000000-0"});
  EXPECT_THAT(client.pipeline({{"SET", "item:1", "-d"}, {"FRESHET.FLUSH"}}), testing::Each("OK"));
  site.redis({"FLUSHALL"});
  EXPECT_THAT(client.pipeline({{"SET", "item:1", "-e"}, {"FRESHET.FLUSH"}}), testing::Each("OK"));
  EXPECT_EQ(site.sql("select name from item where id = 1"), "tea-a-b-c-d-e");
}

class WriteBehindCrashes : public BrandTest {};

// Every write inserts a row, so one that is lost, repeated or out of order shows. A key's next write is over a batch
// away, so none is coalesced.
TEST_P(WriteBehindCrashes, EveryAcknowledgedWriteEndsInSqlOnceAndInOrder) {
  constexpr int kWrites = kSanitized ? 20'000 : 100'000;
  constexpr int kKeys = 2000;  // More than a batch, within which writes to one key would be merged.
  constexpr int kAtATime = kWrites / 200;
  Site site(GetParam(), {.own_server = true});
  site.sql("create table journal (place serial primary key, item int, n int check (n >= 0))");
  site.serve(item_rule("item:{id}", "write = 'insert into journal (item, n) values (:id, :value)'\n" + kBehind));
  const std::array<net::ReservedPort, 2> ports;
  std::array gateways{site.start_another(ports[0]), site.start_another(ports[1])};
  EXPECT_EQ(site.servers().follower().stop(), 0);

  std::vector<int> acknowledged;
  for (int first = 0; first < kWrites; first += kAtATime) {
    const int round = first / kAtATime;
    const std::size_t side = static_cast<std::size_t>(round) % 2;
    RawClient client(ports[side].number());
    std::vector<Keys> writes;
    for (int n = first; n < first + kAtATime; ++n)
      writes.push_back({"SET", fmt::format("item:{}", n % kKeys), std::to_string(n)});
    EXPECT_TRUE(round % 50 != 7 || client({"SET", "item:5000", "-1"}) == "OK");
    if (round == 100) site.crash_database();
    if (round == 120) site.start_database();
    client.send_all(writes);
    const bool kills = round % 15 == 4 && (round < 100 || round > 120);
    for (int n = first; n < first + kAtATime; ++n) {
      // One of the two is flushing, and they take turns to die.
      if (kills && n == first + 10) gateways[side]->kill();
      const std::string reply = client.receive();
      if (reply == "OK") acknowledged.push_back(n);
      ASSERT_TRUE(reply == "OK" || (kills && reply == "closed")) << reply;
    }
    if (kills) gateways[side] = site.start_another(ports[side]);
  }
  RawClient client(ports[0].number());
  EXPECT_TRUE(eventually([&] { return client({"FRESHET.FLUSH", "1000"}) == "OK"; }));

  std::vector<int> applied;
  const std::string journal = site.sql("select n from journal order by place");
  for (const std::string_view n : split(journal, '\n')) applied.push_back(parse_integer<int>(n).value());
  EXPECT_EQ(std::ranges::adjacent_find(applied, std::greater_equal()), applied.end());
  EXPECT_TRUE(std::ranges::includes(applied, acknowledged));
  EXPECT_GT(acknowledged.size(), kWrites * 9 / 10);
  EXPECT_EQ(backlog_of(site).at("dead_letters"), 4);
  fmt::print("{} writes were acknowledged, and {} applied\n", acknowledged.size(), applied.size());
}

INSTANTIATE_TEST_SUITE_P(On, WriteBehindCrashes, kEveryBrand, testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
