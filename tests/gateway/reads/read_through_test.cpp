#include <fmt/core.h>

#include <list>

#include "base/text.h"
#include "support/labels.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using namespace std::string_literals;

class ReadThrough : public BrandTest {};

LABEL_SUITE({quick, tsan}, Brand::postgres);
LABEL_TEST({quick}, Brand::mariadb);
TEST_P(ReadThrough, LoadsEachFormatAndCachesAbsence) {
  Site site(GetParam());
  site.sql(fmt::format(
      "create table part (id int primary key, item int, price numeric(30, 2), note text, doc json, raw {});"
      "insert into part values (1, 1, 1234567890123456789012.50, 'a \"b\"', '[1]', {}), (2, 1, null, null, null, null)",
      is_postgres() ? "bytea" : "blob", is_postgres() ? "'\\x00ff'" : "X'00ff'"));
  site.serve(item_rule("item:{id}", kLoadName + "ttl = '100s'") +
             rule("json:{id}", "'part'", "format = 'json'\nload = 'select * from part where id = :id'") +
             rule("list:{item}", "'part'",
                  "format = 'json-array'\nload = 'select id, note from part where item = :item order by id'") +
             rule("hash:{id}", "'part'", "format = 'hash'\nload = 'select id, note, raw from part where id = :id'") +
             rule("wide:{id}", "'part'", "load = 'select id, note from part where id = :id'"));
  RawClient client = site.client();
  // The second time is from the cache.
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(client({"GET", "item:1"}), bulk("tea"));
    EXPECT_EQ(client({"GET", "item:9"}), "nil");
    EXPECT_EQ(
        client({"GET", "json:1"}),
        bulk(R"({"id":1,"item":1,"price":1234567890123456789012.50,"note":"a \"b\"","doc":[1],"raw":"\\x00ff"})"));
    EXPECT_EQ(client({"GET", "list:1"}), bulk(R"([{"id":1,"note":"a \"b\""},{"id":2,"note":null}])"));
    EXPECT_EQ(client({"HGETALL", "hash:2"}), R"(["id", "2"])");
    EXPECT_EQ(client({"HGET", "hash:1", "raw"}), bulk("\0\xff"s));
    EXPECT_EQ(client({"HMGET", "hash:1", "none", "id"}), R"([nil, "1"])");
    EXPECT_EQ(client({"HGETALL", "hash:9"}), "[]");
    EXPECT_EQ(site.servers().keys(), (Keys{"hash:1", "hash:2", "item:1", "json:1", "list:1"}));
    // A load would now wait for ever.
    if (round == 0) site.sql(is_postgres() ? "begin; lock table item, part" : "lock tables item write, part write");
  }
  site.sql(is_postgres() ? "commit" : "unlock tables");
  EXPECT_THAT(std::stoi(site.redis({"TTL", "item:1"})), testing::AllOf(testing::Gt(30), testing::Le(100)));
  EXPECT_NE(site.redis({"TTL", "hash:1"}), "-1");
  EXPECT_THAT(client({"GET", "hash:1"}), StartsWith("-WRONGTYPE"));
  EXPECT_THAT(client({"HGETALL", "item:1"}), StartsWith("-WRONGTYPE"));
  EXPECT_THAT(client({"GET", "wide:1"}), HasSubstr("`load` gave 2 columns"));

  site.change("insert into item values (9, 'new'); update part set note = 'c' where id = 2");
  client({"SET", "other", "plain"});
  client({"HELLO", "3"});
  EXPECT_EQ(client({"MGET", "item:9", "other", "item:2", "hash:1", "none", "item:9"}),
            R"(["new", "plain", "pot", nil, nil, "new"])");
  EXPECT_EQ(client({"HGETALL", "hash:2"}), R"({"id", "2", "note", "c"})");
}

TEST_P(ReadThrough, AnswersButDoesNotStoreAKeyThatTheLogSpellsOtherwise) {
  Site site(GetParam());
  if (is_postgres()) site.sql("create extension citext");
  site.sql(fmt::format("create table tag (word {} primary key, n int); insert into tag values ('Tea', 1)",
                       is_postgres() ? "citext" : "varchar(20)"));
  site.serve(item_rule("item:{id}", kLoadName) +
             rule("tag:{word}", "'tag'", "load = 'select n from tag where word = :word'") +
             rule("own:{word}", "'tag'"));
  RawClient client = site.client();
  EXPECT_EQ(client({"MGET", "item:001", "item:+1", "tag:TEA", "tag:Tea", "tag:pot"}),
            R"(["tea", "tea", "1", "1", nil])");
  client.pipeline({{"MGET", "own:TEA", "own:Tea"}, {"MSET", "own:TEA", "1", "own:Tea", "1"}});
  EXPECT_EQ(site.servers().keys(), (Keys{"item:1", "own:Tea", "tag:Tea"}));

  site.change("update tag set n = 2; insert into tag values ('Pot', 3); update item set name = 'new'");
  EXPECT_EQ(client({"MGET", "item:001", "tag:TEA", "tag:Tea", "tag:pot"}), R"(["new", "2", "2", "3"])");
}

TEST_P(ReadThrough, KeysAndValuesStayData) {
  Site site(GetParam());
  const std::string bytes = is_postgres() ? "bytea" : "varbinary(200)";
  site.sql(fmt::format("create table note (id {} primary key, body {})", is_postgres() ? "text" : bytes, bytes));
  const std::string statements =
      "load = 'select body from note where id = :id'\ndelete = 'delete from note where id = :id'\n"
      "write = 'insert into note values (:id, :value)'\n";
  site.serve(rule("*[now]:{id}", "'note'", statements) + rule("later:{id}", "'note'", statements + kBehind) +
             item_rule("item:{id}", kLoadName));
  RawClient client = site.client();
  for (const std::string prefix : {"*[now]:", "later:"}) {
    for (const std::string odd :
         {"'; drop table note; --", "\"\\x41\\", "*?[a]{b}", "%s $1 :id ?", "a\r\n+OK", "é☃", ""}) {
      const std::string key = prefix + odd;
      const std::string value = odd + "\0\xff"s;
      EXPECT_THAT(client.pipeline({{"SET", key, value},
                                   {"GET", key},
                                   {"FRESHET.FLUSH"},
                                   {"GET", key},
                                   {"DEL", key},
                                   {"FRESHET.FLUSH"},
                                   {"GET", key}}),
                  testing::ElementsAre("OK", bulk(value), "OK", bulk(value), "1", "OK", "nil"))
          << key;
    }
  }
  EXPECT_EQ(client({"SET", "*[now]:a", "first"}), "OK");
  EXPECT_EQ(client({"MGET", "*[now]:a\0b"s, "*[now]:\xff", "*[now]:a", "xn:a", "item:99999999999999999999"}),
            R"([nil, nil, "first", nil, nil])");
  EXPECT_THAT(client({"SET", "*[now]:a\0b"s, "second"}),
              StartsWith(is_postgres() ? "-ERR the value of :id has a NUL" : "OK"));
  EXPECT_EQ(client({"GET", "*[now]:a"}), bulk("first"));
}

TEST_P(ReadThrough, RefreshesAndWarms) {
  Site site(GetParam());
  site.sql("insert into item values " + numbered_rows("{0}, 'n{0}'", 3, 601));
  site.servers().follow(item_rule("item:{id}", kLoadName + "refresh = true") + item_rule("cold:{id}", kLoadName) +
                        item_rule("bare:{id}"));
  site.sql("update item set name = 'changed' where id <= 300");
  EXPECT_TRUE(eventually([&] { return site.servers().keys().size() == 300; }));
  EXPECT_EQ(site.redis({"MGET", "item:1", "item:300", "item:301"}), R"(["changed", "changed", nil])");

  EXPECT_THAT(site.servers().succeed({"warm", "cold:{id}"}), StartsWith(R"(Loaded 600 keys of "cold:{id}". 0 were)"));
  EXPECT_EQ(site.redis({"MGET", "cold:1", "cold:600"}), R"(["changed", "n600"])");
  EXPECT_THAT(site.servers().succeed({"warm", "item:{id}"}), HasSubstr("300 were cached already"));
  EXPECT_THAT(site.servers().freshet({"warm", "bare:{id}"}).err, HasSubstr("has no `load`"));
}

INSTANTIATE_TEST_SUITE_P(On, ReadThrough, kEveryBrand, testing::PrintToStringParamName());

// Its snapshot is taken before it waits for the lock, so that it returns the old row.
const std::string kHeldLoad = "load = 'select name from item, pg_advisory_xact_lock_shared(id) where id = :id'\n";

void await_held_loads(Site& site, int count) {
  ASSERT_TRUE(
      eventually([&] { return std::stoi(site.sql("select count(*) from pg_locks where not granted")) >= count; }));
}

LABEL_SUITE({tsan});
TEST(SlowLoad, IsNotStoredAfterAChange) {
  Site site;
  site.serve(item_rule("item:{id}", kHeldLoad) + item_rule("warm:{id}", kHeldLoad + "fill_window = '10m'"));
  site.sql("select pg_advisory_lock(1)");
  RawClient slow = site.client();
  slow.send({"GET", "item:1"});
  Background warm({"warm", "warm:{id}"}, site.servers().directory());
  await_held_loads(site, 2);
  site.change("update item set name = 'new' where id = 1");
  site.sql("select pg_advisory_unlock(1)");
  EXPECT_EQ(slow.receive(), bulk("tea"));
  EXPECT_TRUE(warm.logs("1 changed meanwhile"));
  warm.process().wait(kPatience);
  EXPECT_EQ(site.servers().keys(), Keys{"warm:2"});
  EXPECT_EQ(slow({"GET", "item:1"}), bulk("new"));
}

TEST(SlowLoad, DelaysNoOtherClient) {
  Site site;
  site.serve(item_rule("item:{id}", kHeldLoad), "sql_connections = 2");
  RawClient client = site.client();
  EXPECT_EQ(client({"GET", "item:2"}), bulk("pot"));
  site.sql("select pg_advisory_lock(1)");
  RawClient slow = site.client();
  slow.send_all(std::vector<Keys>(100, {"GET", "item:1"}));
  slow.send({"PING"});
  await_held_loads(site, 1);
  EXPECT_EQ(client({"GET", "item:2"}), bulk("pot"));
  client({"FRESHET.FRESHNESS", "within", "60000"});
  EXPECT_EQ(client({"GET", "item:2"}), bulk("pot"));
  EXPECT_THAT(client({"FRESHET.POSITION"}), StartsWith("\"v1-"));
  EXPECT_EQ(client({"GET", "item:3"}), "nil");
  site.sql("select pg_advisory_unlock(1)");
  for (int count = 0; count < 100; ++count) EXPECT_EQ(slow.receive(), bulk("tea"));
  EXPECT_EQ(slow.receive(), "PONG");
}

TEST(SlowLoad, DelaysNoHitOfAMissingRow) {
  Site site;
  site.serve(item_rule("item:{id}", kHeldLoad), "sql_connections = 1");
  const net::ReservedPort port;
  const auto other = site.start_another(port);
  EXPECT_EQ(RawClient(port.number())({"MGET", "item:8", "item:9"}), "[nil, nil]");

  // Between them they keep each of the four threads for loads.
  site.sql("select pg_advisory_lock(1)");
  std::list<RawClient> slow;
  for (int count = 0; count < 4; ++count) {
    ASSERT_EQ(slow.emplace_back(site.port())({"PING"}), "PONG");
    slow.back().send({"FRESHET.GET", "item:1", "EVENTUAL"});
  }
  await_held_loads(site, 1);
  // Its look follows theirs on the same connection to Redis, so they have their threads once it is answered.
  EXPECT_EQ(site.client()({"FRESHET.GET", "item:8", "EVENTUAL"}), "nil");
  EXPECT_EQ(site.client()({"GET", "item:9"}), "nil");
  site.sql("select pg_advisory_unlock(1)");
  for (RawClient& client : slow) EXPECT_EQ(client.receive(), bulk("tea"));
}

TEST(GatewayMiss, TakesOneLookAndOneLease) {
  Site site;
  site.serve(item_rule("item:{id}", kLoadName) +
             item_rule("hash:{id}", "format = 'hash'\nload = 'select name from item where id = :id'"));
  RawClient client = site.client();
  RawClient monitor(site.servers().redis.port());
  ASSERT_EQ(monitor({"MONITOR"}), "OK");
  // What Redis is sent about the key, but for the commands within scripts.
  const auto commands_for = [&](const Keys& request) {
    client(request);
    site.redis({"ECHO", "the end"});
    Keys names;
    for (std::string line; (line = monitor.receive_reply().text).find("the end") == std::string::npos;) {
      if (line.find(request[1]) != std::string::npos && line.find(" lua] ") == std::string::npos)
        names.emplace_back(split(line, '"')[1]);
    }
    return names;
  };
  EXPECT_EQ(commands_for({"GET", "item:1"}), (Keys{"MGET", "EVAL", "EVAL"}));
  EXPECT_EQ(commands_for({"GET", "item:1"}), Keys{"MGET"});
  EXPECT_EQ(commands_for({"FRESHET.GET", "item:2", "LATEST"}), (Keys{"MGET", "EVAL", "EVAL"}));
  EXPECT_EQ(commands_for({"HGETALL", "hash:1"}), (Keys{"MGET", "HGETALL", "EVAL", "EVAL"}));
  EXPECT_EQ(commands_for({"GET", "item:9"}), (Keys{"MGET", "EVAL", "EVAL"}));
  // That there is no such row is in the guard, which a batch of GETs does not read.
  EXPECT_EQ(commands_for({"GET", "item:9"}), (Keys{"MGET", "MGET"}));
}

TEST(SlowLoad, EndsInAnErrorForEachOfAPipeline) {
  Site site;
  site.serve(item_rule("item:{id}", kHeldLoad), "timeout = '400ms'\nsql_connections = 1");
  site.sql("select pg_advisory_lock(1)");
  const Keys replies = site.client().pipeline(std::vector<Keys>(500, {"GET", "item:1"}));
  EXPECT_THAT(replies, testing::Each(StartsWith("-ERR")));
  EXPECT_THAT(replies, testing::Contains(HasSubstr("did not begin this one")));
}

LABEL_SUITE({tsan});
TEST(GatewayLevels, LoadWhatAFrozenFollowerHasNotDropped) {
  Site site;
  site.serve(item_rule("item:{id}", kLoadName) + item_rule("sure:{id}", kLoadName + "freshness = 'latest'") +
             item_rule("own:{id}"));
  const net::ReservedPort port;
  const auto other = site.start_another(port);
  RawClient client(port.number());
  client.pipeline({{"MGET", "item:1", "sure:1", "own:1"}, {"SET", "own:1", "tea"}});
  RawClient first = site.client();
  first.send({"FRESHET.POSITION"});
  const std::string before = first.receive_reply().text;
  site.servers().sync();
  // The other process must not take the lead, however long this takes.
  site.postgres().admin("alter role app nosuperuser noreplication");
  site.servers().follower().process().signal(SIGSTOP);
  site.sql("update item set name = 'new'");
  client.send({"FRESHET.POSITION"});
  const std::string after = client.receive_reply().text;

  const auto read_at = [&](Keys level) {
    level.insert(level.begin(), "FRESHET.FRESHNESS");
    EXPECT_EQ(client(level), "OK");
    return client({"MGET", "item:1", "own:1"});
  };
  EXPECT_EQ(client({"MGET", "item:1", "sure:1"}), R"(["tea", "new"])");
  EXPECT_EQ(read_at({"within", "600000"}), R"(["tea", "tea"])");
  EXPECT_EQ(read_at({"after", before}), R"(["tea", "tea"])");
  EXPECT_EQ(read_at({"within", "0"}), R"(["new", nil])");
  EXPECT_EQ(read_at({"after", after}), R"(["new", nil])");
  EXPECT_EQ(read_at({"LATEST"}), R"(["new", nil])");
  EXPECT_EQ(read_at({"eventual"}), R"(["tea", "tea"])");
  EXPECT_THAT(client({"FRESHET.FRESHNESS", "after", "yesterday"}), StartsWith("-ERR FRESHET.FRESHNESS takes"));
  site.servers().follower().process().signal(SIGCONT);
}

LABEL_SUITE({tsan});
TEST(GatewaySchema, FollowsAMigrationOfTheKeysColumn) {
  Site site;
  site.serve(item_rule("item:{id}",
                       "format = 'json'\nload = 'select * from item where id = :id'\n"
                       "write = 'insert into item values (:id, :name)'"));
  RawClient client = site.client();
  EXPECT_EQ(client({"GET", "item:1"}), bulk(R"({"id":1,"name":"tea"})"));
  EXPECT_EQ(client({"SET", "item:3", R"({"name":"small"})"}), "OK");
  site.change("alter table item alter id type bigint, add n int");
  EXPECT_EQ(client({"SET", "item:5000000000", R"({"name":"big"})"}), "OK");
  EXPECT_EQ(client({"GET", "item:5000000000"}), bulk(R"({"id":5000000000,"name":"big","n":null})"));
  site.change("alter table item alter id type text; insert into item values ('x', 'letter')");
  EXPECT_TRUE(eventually([&] { return client({"GET", "item:x"}) == bulk(R"({"id":"x","name":"letter","n":null})"); }));
}

}  // namespace
}  // namespace freshet::support
