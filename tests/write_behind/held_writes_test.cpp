#include <fmt/core.h>

#include "support/gateway/write_behind.h"
#include "support/labels.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;
using testing::Not;

class LockedRow : public BrandTest {
 protected:
  static std::string behind(const std::string& key, const std::string& table, const std::string& write) {
    return rule(key, "'" + table + "'", fmt::format("write = \"{}\"\n{}", write, kBehind));
  }
};

LABEL_TEST({tsan});
TEST_P(LockedRow, HoldsUpItsKeyOtherRulesOfItsTableAndWhatNeedsThemButNothingElse) {
  Site site(GetParam());
  site.sql("create table note (id int primary key, item_id int, foreign key (item_id) references item (id))");
  site.serve(
      item_rule("item:{id}", kLoadName + site.upsert_name() + kBehind) +
      behind("more:{id}", "item", "update item set name = concat(name, cast(:value as char(1))) where id = :id") +
      behind("note:{id}", "note", "insert into note values (:id, :value)"));
  const Site::Sql holder = site.connect();
  holder("begin; insert into item values (3, 'uncommitted')");
  holder("update item set name = 'locked' where id = 1");

  std::vector<Keys> writes{
      {"SET", "item:1", "a"}, {"SET", "more:1", "+"}, {"SET", "more:2", "+"}, {"SET", "item:2", "after"}};
  for (int id = 10; id < 1010; ++id) writes.push_back({"SET", fmt::format("item:{}", id), "free"});
  writes.insert(writes.end(), {{"SET", "item:3", "parent"}, {"SET", "note:1", "10"}});
  RawClient client = site.client();
  EXPECT_THAT(client.pipeline(writes), testing::Each("OK"));
  ASSERT_TRUE(eventually([&] { return site.sql("select count(*) from note") == "1"; }));
  EXPECT_EQ(site.sql("select count(*) from item where name = 'free'"), "1000");
  EXPECT_EQ(site.sql("select name from item where id < 10 order by id"), "tea\npot");

  holder("rollback; begin; update item set name = 'locked' where id = 1");
  EXPECT_THAT(client.pipeline({{"GET", "item:1"}, {"FRESHET.FLUSH", "100"}}),
              ElementsAre(bulk("a"), StartsWith("-TIMEOUT")));
  // Another process goes on from what SQL says.
  site.servers().follower().kill();
  site.start_gateway();
  holder("rollback");
  EXPECT_EQ(site.client()({"FRESHET.FLUSH"}), "OK");
  EXPECT_EQ(site.sql("select name from item where id < 10 order by id"), "a+\nafter\nparent");
  EXPECT_THAT(site.sql("select last_id from freshet_flushed"), Not(StartsWith("v2")));
  EXPECT_EQ(backlog_of(site).at("bytes"), 0);
}

TEST_P(LockedRow, AWriteThatFailsForWantOfAHeldOneWaitsAndABadOneBecomesADeadLetterLater) {
  Site site(GetParam());
  site.sql("create table note (id int primary key, name varchar(200))");
  site.serve(item_rule("item:{id}", kUpdateName + kBehind) +
             behind("note:{id}", "note", "insert into note select :id, name from item where name = :value and id = 2") +
             behind("name:{id}", "item", "update item set name = :value where id = :id"));
  const Site::Sql holder = site.connect();
  holder("begin; update item set name = 'locked' where id = 1");
  RawClient client = site.client();
  EXPECT_THAT(client.pipeline({{"SET", "item:1", "a"},
                               {"SET", "name:2", "wanted"},
                               {"SET", "note:1", "wanted"},
                               {"SET", "note:2", "never"}}),
              testing::Each("OK"));
  ASSERT_TRUE(
      eventually([&] { return site.sql("select refusal from freshet_flushed").find("note:2") != std::string::npos; }));
  EXPECT_EQ(backlog_of(site).at("dead_letters"), 0);
  holder("rollback");
  EXPECT_THAT(client({"FRESHET.FLUSH"}), StartsWith("-DEADLETTER"));
  EXPECT_EQ(site.sql("select id, name from note"), "1|wanted");
  EXPECT_EQ(backlog_of(site).at("dead_letters"), 1);
}

TEST_P(LockedRow, ADeleteKeepsItsOrderWithWritesToTheTablesThatReferToIts) {
  Site site(GetParam());
  site.sql(
      "create table note (id int primary key, item_id int, foreign key (item_id) references item (id) on delete "
      "cascade)");
  site.sql("create table other (id int primary key)");
  site.serve(item_rule("item:{id}", site.upsert_name() + "delete = 'delete from item where id = :id'\n" + kBehind) +
             behind("note:{id}", "note", "insert into note values (:id, :value)") +
             behind("other:{id}", "other", "insert into other values (:id)"));
  const Site::Sql holder = site.connect();
  holder("begin; update item set name = 'locked' where id = 1");
  RawClient client = site.client();
  EXPECT_THAT(client.pipeline({{"SET", "item:1", "a"},
                               {"DEL", "item:1"},
                               {"SET", "item:1", "new"},
                               {"SET", "note:5", "1"},
                               {"SET", "note:6", "2"},
                               {"DEL", "item:2"},
                               {"SET", "other:1", ""}}),
              testing::Each(Not(StartsWith("-"))));
  ASSERT_TRUE(eventually([&] { return site.sql("select count(*) from other") == "1"; }));
  holder("rollback");
  EXPECT_EQ(client({"FRESHET.FLUSH"}), "OK");
  EXPECT_EQ(site.sql("select id, item_id from note"), "5|1");
  EXPECT_EQ(site.sql("select id, name from item"), "1|new");
}

TEST_P(LockedRow, AWriteThatCouldCollideWithAHeldOnesRowOnAnotherUniqueKeyWaits) {
  Site site(GetParam());
  site.sql(
      "create table login (id int primary key, email varchar(20) unique, item_id int, foreign key (item_id) references "
      "item (id))");
  site.sql("insert into login values (1, 'x', 1); create table other (id int primary key)");
  const bool is_postgres = site.upsert_name().find("conflict") != std::string::npos;
  const std::string upsert = is_postgres ? "on conflict (email) do update set item_id = 1"
                                         : "on duplicate key update email = :value, item_id = 1";
  site.serve(rule("login:{id}", "'login'",
                  fmt::format("write = 'insert into login values (:id, :value, 1) {}'\n{}", upsert, kBehind)) +
             behind("other:{id}", "other", "insert into other values (:id)"));
  const Site::Sql holder = site.connect();
  holder("begin; insert into login values (3, 'z', 2)");
  RawClient client = site.client();
  EXPECT_THAT(client.pipeline({{"SET", "login:3", "y"}, {"SET", "login:2", "y"}, {"SET", "other:1", ""}}),
              testing::Each("OK"));
  ASSERT_TRUE(eventually([&] { return site.sql("select count(*) from other") == "1"; }));
  holder("rollback");
  EXPECT_EQ(client({"FRESHET.FLUSH"}), "OK");
  EXPECT_EQ(site.sql("select id, email from login order by id"), "1|x\n3|y");
}

INSTANTIATE_TEST_SUITE_P(On, LockedRow, kEveryBrand, testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
