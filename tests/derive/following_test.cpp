#include <nlohmann/json.hpp>

#include "support/labels.h"
#include "support/site.h"
#include "support/workloads/verdicts.h"

namespace freshet::support {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

class FromSql : public BrandTest {
 protected:
  void SetUp() override {
    BrandTest::SetUp();
    if (IsSkipped()) return;
    site.emplace(GetParam());
    site->sql(
        "create table price (id int primary key, item_id int, amount int, note int, ends date);"
        "insert into price values (10, 1, 5, 0, '2999-01-01'), (20, 2, 7, 0, '2999-01-01')");
  }

  BaseDeployment& servers() { return site->servers(); }
  std::string loading(const std::string& name, const std::string& sql, const std::string& more = {}) {
    return rule_loading(servers(), name, sql, more);
  }
  std::string latest(const std::string& key) { return site->client()({"FRESHET.GET", key, "LATEST"}); }

  /// The gateway stores nothing until it has read the SQL as the leader has.
  bool comes_to_store(const std::string& key, const std::string& value) {
    return eventually([&] { return latest(key) == bulk(value) && site->redis({"GET", key}) == bulk(value); });
  }

  static std::string define_total(const std::string& column) {
    return is_postgres()
               ? "create or replace function total(n int) returns bigint language sql stable as 'select sum(" + column +
                     ") from price where item_id = n'"
               : "drop function if exists total; create function total(n int) returns bigint reads sql data "
                 "return (select sum(" +
                     column + ") from price where item_id = n)";
  }

  const std::string joined = "select amount from item join price on item_id = item.id where item.id = :id";
  std::optional<Site> site;
};

LABEL_SUITE({tsan}, Brand::postgres);
TEST_P(FromSql, WhatAHandWrittenOnOmitsIsAdded) {
  site->serve(
      loading("table", joined, "on = ['item']") +
      loading("column", "select amount from price where id = :id", "on = [{ table = 'price', columns = ['note'] }]") +
      loading("other", "select amount from price where item_id = :id", "on = ['price']") +
      loading("shifted", "select amount from price where id = :id + 9", "on = ['price']") +
      loading("ignoring", joined, "ignore = ['price.amount']"));
  const Keys cached{"column:10", "column:20", "ignoring:1", "other:1", "other:2", "shifted:1", "table:1", "table:2"};
  EXPECT_THAT(servers().gone_after("update price set amount = 6 where id = 10", cached),
              ElementsAre("column:10", "other:1", "shifted:1", "table:1"));
  EXPECT_THAT(servers().gone_after("update price set item_id = 3 where id = 10", {"ignoring:1", "ignoring:2"}),
              ElementsAre("ignoring:1"));
  EXPECT_THAT(servers().succeed({"check"}), HasSubstr("the SQL does not show that a change to \"price\""));
}

TEST_P(FromSql, AViaStandsOnlyForATableThatIsUsedInOneWay) {
  const std::string via = "on = [{ table = 'price', via = 'select :item_id as id' }]";
  site->serve(
      loading("most", "select amount, (select max(amount) from price) from price where item_id = :id", via) +
      loading("next", "select b.amount from price a join price b on b.id = a.amount where a.item_id = :id", via) +
      loading("quiet", "select amount, note from price where id = :id", "on = ['price']\nignore = ['price.note']"));
  site->change("update price set amount = 20 where id = 10");
  EXPECT_THAT(servers().gone_after("update price set amount = 99 where id = 20", {"most:1", "next:1", "next:3"}),
              ElementsAre("most:1", "next:1"));
  EXPECT_THAT(servers().gone_after("update price set note = 1", {"quiet:10"}), IsEmpty());
}

TEST_P(FromSql, AColumnThatIsNotReadDropsNothingAndPurgesNothing) {
  site->serve(loading("some", joined) + loading("all", "select * from price where id = :id", "format = 'json'") +
              "[[cache]]\nkey = 'app:{id}'\ndelete_again = '0s'\nreads = ['select name from item where id = :id',"
              " 'select amount from price where item_id = :id']\n");
  const Keys cached{"all:10", "all:20", "app:1", "some:1"};
  EXPECT_THAT(servers().gone_after("update price set note = 1 where id = 10", cached), ElementsAre("all:10"));
  EXPECT_THAT(servers().gone_after("alter table price add column extra int", cached), ElementsAre("all:10", "all:20"));
  EXPECT_THAT(servers().gone_after("update item set name = 'x' where id = 1", cached), ElementsAre("app:1"));
  EXPECT_THAT(servers().gone_after(is_postgres() ? "alter table price alter amount type bigint using amount * 2"
                                                 : "alter table price modify amount decimal(9, 2)",
                                   cached),
              testing::ElementsAreArray(cached));
}

TEST_P(FromSql, ANewViewOrFunctionIsNeverStaleAtLatest) {
  site->sql("create view offer as select item_id, amount from price;" + define_total("amount"));
  site->serve(loading("view", "select amount from offer where item_id = :id") +
              loading("call", "select total(id) from item where id = :id") + loading("plain", joined));
  for (const char* key : {"view:1", "call:1", "plain:1"}) ASSERT_TRUE(comes_to_store(key, "5"));
  site->sql("update price set amount = 6 where id = 10");
  for (const char* key : {"view:1", "call:1", "plain:1"}) EXPECT_EQ(latest(key), bulk("6"));
  for (const char* key : {"view:1", "call:1", "plain:1"}) ASSERT_TRUE(comes_to_store(key, "6"));

  site->sql("create table sale (item_id int primary key, amount int); insert into sale values (1, 3)");
  site->sql("create or replace view offer as select item_id, amount from sale");
  EXPECT_EQ(latest("view:1"), bulk("3"));
  site->sql(define_total("note"));
  EXPECT_EQ(latest("call:1"), bulk("0"));
  servers().sync();
  ASSERT_TRUE(comes_to_store("view:1", "3"));
  site->change("update sale set amount = 2");
  EXPECT_THAT(servers().missing({"plain:1", "view:1"}), ElementsAre("view:1"));
}

TEST_P(FromSql, TheClockTakesATtlOrElseTheRuleIsServedUncached) {
  const std::string sql = "select amount from price where item_id = :id and ends > now()";
  site->serve(loading("timed", sql, "ttl = '1m'") + loading("untimed", sql));
  ASSERT_TRUE(comes_to_store("timed:1", "5"));
  EXPECT_EQ(site->client()({"GET", "untimed:1"}), bulk("5"));
  EXPECT_THAT(servers().keys(), ElementsAre("timed:1"));
  for (const Keys& command :
       {Keys{"check"}, {"status"}, {"explain", "--rule", "untimed:{id}"}, {"warm", "untimed:{id}"}}) {
    const os::Finished finished = servers().freshet(command);
    EXPECT_EQ(finished.status, 1) << command.front();
    EXPECT_THAT(finished.out + finished.err, AllOf(HasSubstr("untimed:{id}"), HasSubstr("Set `ttl`")));
  }
}

TEST_P(FromSql, APlaceholderThatNoColumnBindsGoesAsAGroup) {
  site->sql("insert into price values (11, 1, 9, 0, null)");
  site->serve(loading("page", "select amount from price where item_id = :id order by amount limit 1 offset :skip"));
  ASSERT_TRUE(comes_to_store("page:1:1", "9"));
  EXPECT_THAT(servers().gone_after("update price set amount = 10 where id = 10",
                                   {"page:1:0", "page:1:1", "page:1:lock", "page:2:0"}),
              ElementsAre("page:1:0", "page:1:1"));
  EXPECT_EQ(latest("page:1:1"), bulk("10"));
}

TEST_P(FromSql, ExplainSaysWhatEachTableDrops) {
  site->configure(loading("name", "select name from item where id = :id"));
  const std::string sql = "select name from price join item on item.id = item_id where price.id = :p";
  const auto found = nlohmann::json::parse(servers().succeed({"explain", "--sql", sql, "--json"}));
  EXPECT_EQ(found["verdict"], "exact");
  ASSERT_EQ(found["on"].size(), 2);
  EXPECT_EQ(found["on"][0]["table"], "item");
  EXPECT_THAT(found["on"][0]["via"].get<std::string>(), HasSubstr("item_id"));
  EXPECT_EQ(found["on"][1]["columns"], nlohmann::json({"id", "item_id"}));
  EXPECT_EQ(found["on"][1]["drops"], "key:{id}");
  EXPECT_THAT(servers().succeed({"explain", "--rule", "name:{id}"}),
              AllOf(HasSubstr("is exact"), Not(HasSubstr("via"))));
  EXPECT_THAT(servers().succeed({"explain", "--sql", "select id from item where name like :p"}), HasSubstr("is wide"));
  for (const Keys& command :
       {Keys{"explain"}, {"explain", "--sql", "select nothing from item"}, {"explain", "--rule", "x"}}) {
    const os::Finished refused = servers().freshet(command);
    EXPECT_EQ(refused.status, 2) << refused.err;
    EXPECT_THAT(refused.out, IsEmpty());
  }
  site->configure("");
  EXPECT_THAT(servers().succeed({"explain", "--sql", sql}), HasSubstr("is exact"));
}

INSTANTIATE_TEST_SUITE_P(On, FromSql, kEveryBrand, testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
