#include <fmt/core.h>

#include "mysql/schema/inspector.h"
#include "support/labels.h"
#include "support/mysql/followed_shop.h"
#include "support/site.h"

// Rules that are derived from their SQL, while the schema changes under them.

namespace freshet::support {
namespace {

const std::string kPrices =
    "create table item (id int primary key, name text); create table price (id int primary key, cents int);"
    "create table offer (id int primary key, cents int); create view priced as select id, cents from price;"
    "insert into item values (1, 'tea'); insert into price values (1, 5); insert into offer values (1, 4)";
const std::string kReadOffers = "create or replace view priced as select id, cents from offer";

std::string loading_rule(const std::string& key, const std::string& load) {
  return fmt::format("[[cache]]\nkey = '{}'\nload = '{}'\ndelete_again = '0s'\n", key, load);
}

const std::string kCentsRule = loading_rule("cents:{id}", "select cents from priced where id = :id");

class DerivedSchema : public EngineTest {};

LABEL_TEST({quick}, Engine::mariadb);
TEST_P(DerivedSchema, DdlDerivesAndPurgesJustTheRulesThatItBearsOn) {
  MysqlDeployment shop(GetParam());
  shop.sql(kPrices + "; create function taxed(n int) returns int deterministic return n * 2");
  shop.follow(kCentsRule + loading_rule("taxed:{id}", "select taxed(id) from item where id = :id") +
              loading_rule("all:{id}", "select * from item where id = :id") +
              loading_rule("inner:{id}", "select (select name from offer where id = :id) from item where id = :id") +
              rule("listed:{id}", "'item'"));
  const Keys cached{"cents:1", "cents:2", "taxed:1", "taxed:2", "all:2", "inner:2", "listed:2"};
  const std::vector<std::pair<std::string, Keys>> steps{
      {"update offer set cents = 3; create view other as select 1; create index n on price (cents)", {}},
      {kReadOffers, {"cents:1", "cents:2"}},
      {"update price set cents = 6", {}},
      {"update offer set cents = 2", {"cents:1"}},
      {"alter table item add note text, algorithm = copy", {"all:2", "listed:2"}},
      {"alter table offer add name text", {"inner:2"}},
      {"drop function taxed; create function TAXED(n int) returns int reads sql data return (select n * max(cents) "
       "from price)",
       {"taxed:1", "taxed:2"}},
      {"update price set cents = 7", {"taxed:1", "taxed:2"}},
      {"create table copy like price; insert into copy values (1, 1); rename table priced to was, copy to priced",
       {"cents:1", "cents:2"}},
      {"update priced set cents = 8", {"cents:1"}},
      {"drop table priced", {"cents:1", "cents:2"}},
      {"rename table was to priced", {"cents:1", "cents:2"}},
      {"update offer set cents = 9", {"cents:1"}},
      {"alter table item modify name varchar(1) character set latin1 null default '' comment ''",
       {"taxed:1", "taxed:2", "all:2", "inner:2", "listed:2"}},
  };
  shop.sql("set sql_mode = ''");
  for (const auto& [sql, gone] : steps) EXPECT_EQ(shop.gone_after(sql, cached), gone) << sql;
  EXPECT_THAT(shop.follower().log(), Not(HasSubstr("starting again")));
}

TEST_P(DerivedSchema, ADefinitionThatChangesAndChangesBackPurges) {
  MysqlDeployment shop(GetParam());
  const std::string function = "create function unit() returns int deterministic return ";
  shop.sql(kPrices + ";" + function + "1");
  shop.follow(kCentsRule + loading_rule("unit", "select unit()") +
              loading_rule("all:{id}", "select * from item where id = :id") +
              loading_rule("offer:{id}", "select cents from offer where id = :id"));
  shop.stop();
  const Keys cached{"cents:1", "unit", "all:1", "offer:1"};
  shop.put(cached);
  shop.sql(kReadOffers + "; alter view priced as select id, cents from price; drop function unit;" + function +
           "2; drop function unit;" + function + "1; alter table item add n int; alter table item drop n");
  shop.start();
  shop.sync();
  EXPECT_THAT(shop.missing(cached), ElementsAre("cents:1", "unit", "all:1"));
}

TEST_P(DerivedSchema, ATransactionThatWasPreparedBeforeItsTableWasReadStillDropsKeys) {
  MysqlDeployment shop(GetParam());
  shop.sql(kPrices);
  shop.follow(kCentsRule);
  const auto writer = shop.connect();
  writer->query("xa start 'x'; update offer set cents = 1; xa end 'x'; xa prepare 'x'");
  shop.sql(kReadOffers);
  shop.sync();
  shop.put({"cents:1"});
  writer->query("xa commit 'x'");
  shop.sync();
  EXPECT_THAT(shop.keys(), IsEmpty());
}

TEST_P(DerivedSchema, ALookupMeansWhatItDidAtTheLatestReview) {
  MysqlDeployment shop(GetParam());
  shop.sql(kPrices + "; create view chosen as select id, cents from price");
  FollowedShop followed(shop, loading_rule("n:{c}", "select name from item join chosen using (id) where cents = :c"));
  const auto ask = [&](const db::Schema& schema) {
    return followed.database().lookup(schema.lookups.begin()->first, std::vector<db::Values>{{"1"}}).at(0).values;
  };
  const auto before = followed.schema();
  followed.changes_of("alter view chosen as select id, cents from offer");
  EXPECT_THAT(ask(*before), ElementsAre("5"));
  EXPECT_THAT(ask(*followed.schema()), ElementsAre("4"));
}

TEST_P(DerivedSchema, AChangePrintsAColumnThatALaterDerivationCouldTakeForTheKey) {
  MysqlDeployment shop(GetParam());
  shop.sql(kPrices + "; alter table price add unread int");
  FollowedShop followed(shop, kCentsRule);
  const model::Change change = followed.changes_of("insert into price values (2, 70, 0)").at(0);
  ASSERT_THAT(change.relation->columns, ElementsAre("id", "cents"));
  EXPECT_EQ(change.text(change.after[1]), "70");
}

TEST_P(DerivedSchema, OnlyTheQueriesThatDdlCanTouchAreReadAgain) {
  MysqlDeployment shop(GetParam());
  shop.sql(kPrices);
  std::string rules = kCentsRule;
  for (int index = 0; index < 20; ++index)
    rules += loading_rule(fmt::format("r{}:{{id}}", index), fmt::format("select {} from item where id = :id", index));
  FollowedShop followed(shop, rules);
  const auto prepared = [&] { return shop.sql("show global status like 'Com_prepare_sql'").number(0, 1); };
  // The first DDL also has MySQL's gate prepare its own query.
  followed.changes_of("alter table price add earlier text");
  const std::uint64_t before = prepared();
  followed.changes_of("alter table price add note text; alter table offer add note text");
  EXPECT_EQ(prepared(), before + 1);
}

TEST_P(DerivedSchema, UnloggedChangesAreNoticedAndALockIsWaitedOut) {
  MysqlDeployment shop(GetParam());
  shop.sql(kPrices + "; create function unit() returns int deterministic return 1; set sql_log_bin = 0");
  shop.configure(kCentsRule + loading_rule("unit", "select unit()"));
  const rules::Rules rules = config::load_config(shop.directory() / "freshet.toml").rules;
  const mysql::ConnectOptions options{.url = shop.source_url};
  mysql::Connection connection(options);
  mysql::Inspector inspector(connection, options, rules);
  for (const std::string& change :
       {kReadOffers, std::string("drop function unit; create function unit() returns int deterministic return 2")}) {
    inspector.refresh();
    EXPECT_EQ(inspector.change_detector()(connection), db::SchemaPoll::same);
    shop.sql(change);
    EXPECT_EQ(inspector.change_detector()(connection), db::SchemaPoll::changed) << change;
  }

  // DDL that waits for a transaction has all later statements on its table wait too.
  shop.sql("alter view priced as select id, cents from price; begin; select * from price");
  const auto dropper = shop.connect();
  dropper->send("truncate price");
  ASSERT_TRUE(eventually([&] {
    return shop.value("select count(*) from information_schema.processlist where state like '%metadata lock'") == "1";
  }));
  inspector.refresh();
  EXPECT_TRUE(inspector.schema()->derivations.at(0).blocked);
  EXPECT_THAT(inspector.schema()->derivations.at(0).read, ElementsAre("price"));
  shop.sql("commit");
  dropper->receive();
  inspector.review_queries();
  EXPECT_FALSE(inspector.schema()->derivations.at(0).blocked);
}

TEST_P(DerivedSchema, ACascadeDropsOnlyTheKeysBelowItsParent) {
  MysqlDeployment shop(GetParam());
  shop.sql(
      "create table box (id int primary key); create table part (id int primary key, box int, name text,"
      " foreign key (box) references box (id) on delete cascade);"
      "insert into box values (1), (2); insert into part values (1, 1, ''), (2, 2, '')");
  shop.follow(loading_rule("part:{number}", "select name from part where id = :number"));
  shop.put({"part:1", "part:2"});
  shop.await_index(2);
  EXPECT_THAT(shop.gone_after("delete from box where id = 1", {"part:1", "part:2"}), ElementsAre("part:1"));
}

TEST_P(DerivedSchema, TheGatewayStoresAPageAndASelfJoin) {
  Site site(is_mariadb() ? Brand::mariadb : Brand::mysql);
  site.sql(
      "create table role (actor int, film int, primary key (actor, film)); insert into role values (1, 7), (2, 7)");
  site.serve(loading_rule("page:{n}", "select name from item order by id limit 1 offset :n") +
             loading_rule("with:{k}",
                          "select distinct b.actor from role a join role b on b.film = a.film"
                          " where a.actor = :k and b.actor <> :k"));
  RawClient client = site.client();
  EXPECT_EQ(client({"GET", "page:1"}), "\"pot\"");
  EXPECT_EQ(client({"GET", "with:1"}), "\"2\"");
  EXPECT_TRUE(eventually([&] { return site.servers().keys() == Keys{"page:1", "with:1"}; }));
  site.sql("update role set actor = 3 where actor = 2");
  site.servers().sync();
  EXPECT_THAT(site.servers().keys(), ElementsAre("page:1"));
}

TEST_P(DerivedSchema, AKeyOfDigitsIsComparedWithTextAsText) {
  Site site(is_mariadb() ? Brand::mariadb : Brand::mysql);
  site.sql("create table code (sku varchar(9)); insert into code values ('01'), ('2')");
  site.serve(item_rule("code:{id}", "load = 'select sku from code where sku = :id'\n"));
  EXPECT_THAT(site.client().pipeline({{"GET", "code:1"}, {"GET", "code:2"}}), ElementsAre("nil", "\"2\""));
}

TEST_P(DerivedSchema, AKeyOfDigitsIsTextUnlessEachUseIsANumber) {
  Site site(is_mariadb() ? Brand::mariadb : Brand::mysql);
  site.serve(loading_rule("json:{id}", "select json_array(:id) from item where id = :id"));
  EXPECT_EQ(site.client()({"GET", "json:1"}), bulk(R"(["1"])"));
}

TEST_P(DerivedSchema, ADayThatNoCalendarHasIsNoKey) {
  Site site(is_mariadb() ? Brand::mariadb : Brand::mysql);
  site.sql("create table visit (day date)");
  site.serve(loading_rule("on:{day}", "select count(*) from visit where day = :day"));
  for (const std::string day : {"2020-02-29", "2000-02-29", "2021-04-30", "2021-12-31", "0000-00-00"})
    EXPECT_NE(site.client()({"GET", "on:" + day}), "nil") << day;
  for (const std::string day : {"2021-02-29", "1900-02-29", "2021-04-31", "2020-13-45"})
    EXPECT_EQ(site.client()({"GET", "on:" + day}), "nil") << day;
}

TEST_P(DerivedSchema, ALoadRunsUnderTheSqlModeThatItWasReadUnder) {
  Site site(is_mariadb() ? Brand::mariadb : Brand::mysql, {.own_server = true});
  site.sql("set global sql_mode = 'ANSI_QUOTES'");
  site.serve(loading_rule("name:{id}", R"(select "name" from item where id = :id)"), "sql_connections = 1");
  EXPECT_EQ(site.client()({"GET", "name:1"}), bulk("tea"));
  site.sql("set global sql_mode = ''");
  EXPECT_TRUE(eventually([&] { return site.client()({"GET", "name:1"}) == bulk("name"); }));
}

TEST_P(DerivedSchema, ARoutineIsTheSameWithoutItsAccents) {
  MysqlDeployment shop(GetParam());
  const std::string create = "create function `Gé`(n int) returns int deterministic return n";
  shop.sql(kPrices + ";" + create);
  shop.follow(loading_rule("k:{id}", "select ge(id) from item where id = :id"));
  EXPECT_THAT(shop.gone_after("drop function `Gé`;" + create + " + 1", {"k:1"}), ElementsAre("k:1"));
}

INSTANTIATE_TEST_SUITE_P(On, DerivedSchema, kBothServers, testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
