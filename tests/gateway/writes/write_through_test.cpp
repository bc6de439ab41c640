#include <fmt/core.h>

#include "cache/wary_servers.h"
#include "support/labels.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;

class WriteThrough : public BrandTest {};

LABEL_SUITE({quick, tsan}, Brand::postgres);
TEST_P(WriteThrough, CommitsInvalidatesAndThenReplies) {
  Site site(GetParam());
  site.sql("create table stock (id int primary key, price numeric(30, 2), sold boolean, note text)");
  const std::string stock =
      "load = 'select price, note from stock where id = :id'\nwrite = 'insert into stock values (:id, :price, :sold, "
      ":note)'\n";
  site.serve(item_rule("item:{id}", kLoadName + kUpdateName + kDeleteItem) +
             rule("json:{id}", "'stock'", stock + "format = 'json'") +
             rule("hash:{id}", "'stock'", stock + "format = 'hash'"));
  const net::ReservedPort port;
  const auto other = site.start_another(port);
  RawClient client(port.number());
  // Whatever goes from the cache now is the gateway's doing.
  site.servers().follower().process().signal(SIGSTOP);
  const auto names = [&] { return site.sql("select name from item order by id"); };

  EXPECT_THAT(client.pipeline({{"GET", "item:1"},
                               {"SET", "item:1", "a"},
                               {"GET", "item:1"},
                               {"SETEX", "item:01", "9", "b"},
                               {"SET", "item:1", "b"},
                               {"GET", "item:1"}}),
              ElementsAre(bulk("tea"), "OK", bulk("a"), "OK", "OK", bulk("b")));
  EXPECT_EQ(client({"MSET", "item:1", "c", "other", "plain", "item:2", "d"}), "OK");
  EXPECT_EQ(names(), "c\nd");

  EXPECT_THAT(client({"SET", "item:9", "x"}), StartsWith("-ERR `write` matched no row"));
  EXPECT_THAT(client({"MSET", "item:1", "x", "item:2", "poison", "other", "x"}), StartsWith("-ERR"));
  EXPECT_THAT(client({"MSET", "item:1", "x", "item:9", "x"}), StartsWith("-ERR"));
  for (const Keys& command : std::vector<Keys>{{"SET", "item:1", "x", "NX"},
                                               {"GETSET", "item:1", "x"},
                                               {"MSETNX", "a", "x", "item:1", "x"},
                                               {"INCR", "item:1"},
                                               {"RENAME", "other", "item:1"},
                                               {"GETDEL", "item:1"},
                                               {"EVAL", "return 1", "1", "item:1"},
                                               {"SORT", "a", "STORE", "item:1"}}) {
    EXPECT_THAT(client(command), testing::AllOf(StartsWith("-ERR"), HasSubstr("SQL"))) << command[0];
  }
  EXPECT_EQ(client({"MGET", "item:1", "item:2", "item:9", "other"}), R"(["c", "d", nil, "plain"])");
  EXPECT_EQ(client({"DEL", "item:2", "item:9", "other"}), "2");
  EXPECT_EQ(client({"GET", "item:2"}), "nil");
  EXPECT_EQ(names(), "c");

  EXPECT_EQ(client({"SET", "json:1", R"({"id": 1, "price": 1234567890123456789012.25, "sold": true, "note": null})"}),
            "OK");
  EXPECT_EQ(client({"GET", "json:1"}), bulk(R"({"price":1234567890123456789012.25,"note":null})"));
  EXPECT_THAT(client({"SET", "json:2", R"({"price": 1})"}), HasSubstr(R"(no field "sold")"));
  EXPECT_THAT(client({"SET", "json:2", "{"}), HasSubstr("not JSON"));
  EXPECT_EQ(client({"HSET", "hash:2", "price", "2.5", "sold", "0", "note", "n"}), "3");
  EXPECT_EQ(client({"HGETALL", "hash:2"}), R"(["price", "2.50", "note", "n"])");
  EXPECT_EQ(site.sql("select id from stock where sold"), "1");
  site.servers().follower().process().signal(SIGCONT);
}

TEST_P(WriteThrough, ReachesTheRowHoweverItsKeyIsSpelled) {
  Site site(GetParam());
  const bool has_uuids = GetParam() != Brand::mysql;
  const std::string id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
  if (is_postgres()) site.sql("create extension citext");
  site.sql(fmt::format(
      "create table tag (word {} primary key, id {} unique, n int); insert into tag values ('Tea', '{}', 0)",
      is_postgres() ? "citext" : "varchar(20)", has_uuids ? "uuid" : "char(36)", id));
  const auto by = [](const std::string& column) {
    return rule(
        column + ":{" + column + "}", "'tag'",
        fmt::format("load = 'select n from tag where {0} = :{0}'\nwrite = 'update tag set n = :value where {0} = :{0}'",
                    column));
  };
  site.serve(by("word") + by("id"));
  const net::ReservedPort port;
  const auto other = site.start_another(port);
  site.servers().follower().process().signal(SIGSTOP);
  EXPECT_THAT(RawClient(port.number())
                  .pipeline({{"GET", "word:Tea"},
                             {"SET", "word:tea", "1"},
                             {"GET", "word:Tea"},
                             {"GET", "id:" + id},
                             {"SET", "id:" + upper_case(id), "2"},
                             {"GET", "id:" + id}}),
              ElementsAre(bulk("0"), "OK", bulk("1"), bulk("1"), "OK", bulk("2")));
  site.servers().follower().process().signal(SIGCONT);
}

TEST_P(WriteThrough, TakesBackTheJsonThatItGave) {
  Site site(GetParam());
  site.sql(fmt::format("create table doc (id int primary key, flag {}, setting json, whole text)",
                       is_postgres() ? "boolean" : "bit(1)"));
  site.serve(
      rule("doc:{id}", "'doc'", "format = 'json'\nwrite = 'insert into doc values (:id, :flag, :setting, :value)'"));
  const std::string value =
      fmt::format(R"({{"value":5,"flag":true,"setting":{}}})", is_postgres() ? R"("123")" : "[1]");
  EXPECT_EQ(site.client()({"SET", "doc:1", value}), "OK");
  EXPECT_EQ(site.sql("select setting, whole from doc where flag"), (is_postgres() ? R"("123"|)" : "[1]|") + value);
}

INSTANTIATE_TEST_SUITE_P(On, WriteThrough, kEveryBrand, testing::PrintToStringParamName());

TEST(WriteThroughFaults, SaysWhenItCannotKnowAndNeverWritesTwice) {
  Site site;
  site.sql(
      "create sequence tries; create function cut() returns trigger language plpgsql as"
      " $$ begin perform nextval('tries'), pg_terminate_backend(pg_backend_pid()), pg_sleep(60); return null; end $$;"
      "create constraint trigger cut after update on item initially deferred for each row when (new.name = 'cut') "
      "execute function cut()");
  site.servers().source_settings = "replicas = ['" + site.servers().source_url + "']";
  site.serve(item_rule("item:{id}", kLoadName + kUpdateName));
  RawClient client = site.client();
  EXPECT_THAT(client.pipeline({{"SET", "item:1", "a"},
                               {"GET", "item:1"},
                               {"SET", "item:1", "cut"},
                               {"EXISTS", "item:1"},
                               {"SET", "item:1", "b"}}),
              ElementsAre("OK", bulk("a"), HasSubstr("may or may not have been committed"), "0", "OK"));
  EXPECT_EQ(site.sql("select last_value from tries"), "1");

  EXPECT_EQ(client({"GET", "item:1"}), bulk("b"));
  site.servers().sync();
  EXPECT_EQ(client({"GET", "item:2"}), bulk("pot"));
  site.crash_database();
  EXPECT_THAT(client.pipeline({{"SET", "item:2", "c"}, {"GET", "item:2"}, {"GET", "item:3"}}),
              ElementsAre(StartsWith("-ERR"), bulk("pot"), StartsWith("-ERR")));
  EXPECT_EQ(client({"DEL", "item:2"}), "1");
  site.start_database();
  EXPECT_EQ(client({"SET", "item:2", "c"}), "OK");
}

TEST(WriteThroughFaults, SucceedsWhenOnlyItsBarrierFails) {
  Site site;
  site.serve(item_rule("item:{id}", kLoadName + kUpdateName + kDeleteItem));
  RawClient client = site.client();
  EXPECT_EQ(client({"MGET", "item:1", "item:2"}), R"(["tea", "pot"])");
  // This stops the follower too. Sessions that had prepared the query must go.
  site.sql("alter function pg_catalog.pg_current_wal_insert_lsn rename to hidden");
  site.sql(
      "select pg_terminate_backend(pid, 60000) from pg_stat_activity where datname = 'shop' and pid <> "
      "pg_backend_pid()");
  ASSERT_THAT(client({"FRESHET.POSITION"}), StartsWith("-ERR"));
  EXPECT_THAT(client.pipeline({{"SET", "item:1", "mate"}, {"DEL", "item:2"}, {"MGET", "item:1", "item:2"}}),
              ElementsAre("OK", "1", R"(["mate", nil])"));
}

/// Records how far a replica must have got for each load.
struct FlakyServers final : db::LoadServers {
  model::Position barrier() override {
    if (!end_of_log) throw ConnectionError("it did not answer in time");
    return {"era", *end_of_log};
  }

  db::Loaded load(const db::LoadQuery& query) override {
    floors.push_back(query.replica_floor ? std::to_string(query.replica_floor->offset) : "primary");
    return {};
  }

  std::optional<model::Offset> end_of_log;
  Keys floors;
};

LABEL_TEST({quick});
TEST(WriteThroughFaults, AfterAFailedBarrierAReplicaMustHaveReachedALaterOne) {
  auto owned = std::make_unique<FlakyServers>();
  FlakyServers& database = *owned;
  cache::WaryServers servers(std::move(owned));
  const auto load = [&](const std::string& era, model::Offset floor) {
    servers.load(
        {.sql = db::SqlTemplate("select 1", db::Dialect::postgres), .replica_floor = model::Position{era, floor}});
  };
  load("era", 10);
  EXPECT_THROW(servers.barrier(), ConnectionError);
  database.end_of_log = 20;
  load("era", 10);
  database.end_of_log.reset();
  EXPECT_THROW(servers.barrier(), ConnectionError);
  load("era", 10);
  database.end_of_log = 30;
  servers.barrier();
  database.end_of_log = 40;
  servers.barrier();
  load("era", 10);
  load("era", 35);
  load("next", 5);
  EXPECT_THAT(database.floors, ElementsAre("10", "20", "primary", "30", "35", "5"));
}

TEST(WriteThroughFaults, AStatementThatCannotRunStopsTheStart) {
  Site site;
  site.configure(item_rule("item:{id}", "write = 'update item set nmae = :value where id = :id'"));
  site.servers().succeed({"setup"});
  EXPECT_THAT(site.servers().freshet({"check"}).out,
              HasSubstr(R"(`write` of the rule "item:{id}" does not run: column "nmae")"));
  EXPECT_EQ(site.servers().freshet({"run"}).status, 1);
}

}  // namespace
}  // namespace freshet::support
