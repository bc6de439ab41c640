#include "memo/memo_site.h"
#include "support/labels.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class TrackingTest : public BrandTest {};
INSTANTIATE_TEST_SUITE_P(Databases, TrackingTest, kEveryBrand, testing::PrintToStringParamName());

std::string label_of(int product) {
  return fmt::format("select b.name, p.price from product p join brand b on b.id = p.brand_id where p.id = {}",
                     product);
}

LABEL_TEST({tsan}, Brand::postgres);
TEST_P(TrackingTest, DropsJustTheValuesBehindAChange) {
  MemoSite site(GetParam());
  const Keys labels{label_of(1), label_of(2), label_of(3), label_of(4)};
  EXPECT_THAT(site.missing_after("update product set price = 9 where id = 2", labels), ElementsAre(1));
  EXPECT_THAT(site.missing_after("update product set stock = 9", labels), IsEmpty());
  EXPECT_THAT(site.missing_after("update brand set name = 'apex' where id = 1", labels), ElementsAre(0, 1));
  EXPECT_THAT(site.missing_after("insert into product values (4, 2, 'lid', 1, 0)", labels), ElementsAre(3));

  const Keys lists{
      "select sum(price) from product where id in (1, 2)", "select sum(price) from product where id in (2, 3, 4)",
      "select id from product where brand_id = 1 and price = 5",
      "select id from product where brand_id = 1 and price = 9", "select count(*) from product where price > 6"};
  EXPECT_THAT(site.missing_after("update product set price = 4 where id = 1", lists), ElementsAre(0, 2, 4));
  EXPECT_THAT(site.servers().succeed({"status"}), HasSubstr("4 shapes of queries tracked, 0 refused"));
  EXPECT_THAT(site.missing_after("truncate table brand", labels), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(site.servers().keys(), IsEmpty());
}

TEST_P(TrackingTest, GoesByTheDatabasesOwnEquality) {
  MemoSite site(GetParam());
  const auto by = [](const std::string& condition) { return "select price from product where " + condition; };
  EXPECT_THAT(site.missing_after("update product set price = 1 where id = 1",
                                 {by("id = '001'"), by("id = ' 1'"), by("id = 1.0"), by("id = 2"), by("id + 1 = 2")}),
              ElementsAre(0, 1, 2, 4));
  const Keys skus{by("sku = 'Tea'"), by("sku = 'TEA'"), by("sku = 'pot'")};
  EXPECT_EQ(site.missing_after("update product set price = 2 where id = 1", skus),
            is_postgres() ? std::vector{0} : (std::vector{0, 1}));
  if (is_postgres()) return;
  EXPECT_THAT(site.missing_after("update product set price = 3 where id = 1",
                                 {by("sku = 'téa'"), by("sku = 0"), by("id = '1abc'"), by("sku = '0'")}),
              ElementsAre(0, 1, 2));
  EXPECT_THAT(site.missing_after("update product set sku = 'téa' where id = 3", {by("sku = 'tea'")}), ElementsAre(0));
}

TEST_P(TrackingTest, FindsTheValuesInRowsCastsAndSubqueriesOfACase) {
  MemoSite site(GetParam());
  Keys forms{"select price from product where (id, brand_id) = ({}, 1)",
             "select case when exists (select 1 from product where id = {} and price = stock + 1) then 1 end"};
  if (is_postgres()) forms.emplace_back("select price from product where id = cast({} as integer)");
  for (const std::string& form : forms) {
    EXPECT_THAT(site.missing_after("update product set price = price + 1 where id = 1",
                                   {fmt::format(fmt::runtime(form), 1), fmt::format(fmt::runtime(form), 2)}),
                ElementsAre(0))
        << form;
  }
  const Keys titles{"select id from product where sku = 'Tea now'", "select id from product where sku = 'pot today'"};
  EXPECT_THAT(site.missing_after("update product set sku = 'Tea now' where id = 3", titles), ElementsAre(0));
}

TEST_P(TrackingTest, GoesByNoValueThatTheDatabaseAlters) {
  MemoSite site(GetParam());
  const auto by = [](const std::string& condition) { return "select note from odd where " + condition; };
  Keys queries{by("big in ('9007199254740992', 5)")};
  if (is_postgres()) {
    site.change(
        "create domain whole as numeric(5, 0); create domain pair as varchar(2);"
        "create table odd (n numeric, s text, o oid primary key, note int);"
        "insert into odd values (2, 'ab', 4294967295, 0)");
    queries = {by("n = '1.5'::whole"),
               by("s = 'abc'::pair"),
               by("s = cast('abc' as pair)"),
               by("o = -1"),
               by("n = cast(1.5 as integer)"),
               by("s = cast('abc' as varchar(2))"),
               by("n = cast('1.5' as numeric(5, 0))")};
  } else {
    site.change("create table odd (big bigint primary key, note int); insert into odd values (9007199254740993, 0)");
  }
  EXPECT_EQ(site.missing_after("update odd set note = 1", queries).size(), queries.size());
}

TEST_P(TrackingTest, DoesNotHandTheServerAQueryThatWouldGrowWithoutEnd) {
  MemoSite site(GetParam());
  std::string query = is_postgres() ? "id = 1" : "select id from item";
  for (int level = 0; level < 30; ++level) {
    query = is_postgres() ? fmt::format("({}) between true and true", query)
                          : fmt::format("select id + id + id id from ({}) s", query);
  }
  if (is_postgres()) query = "select id from item where " + query;
  // The reader gives up at the last name.
  EXPECT_THAT(site.verdict({query + " order by absent"}), HasSubstr("Write it more plainly"));
  EXPECT_EQ(site.servers().watermark().term, 1U);
}

TEST_P(TrackingTest, FollowsTheSchema) {
  MemoSite site(GetParam());
  site.sql("create view cheap as select id from product where price < 6");
  const Keys queries{"select * from brand where id = 1", "select count(*) from cheap",
                     "select name from item where id = 1"};
  EXPECT_THAT(site.missing_after("alter table brand add column country int", queries), ElementsAre(0));
  EXPECT_THAT(site.missing_after("create or replace view cheap as select id from product where price < 7", queries),
              ElementsAre(1));
  site.change("create table later (id int primary key, note int); insert into later values (1, 1), (2, 2)");
  EXPECT_THAT(site.missing_after("update later set note = 3 where id = 1",
                                 {"select id from later where note = 1", "select id from later where note = 2"}),
              ElementsAre(0));
  site.change("drop table later");
  EXPECT_EQ(site.memo->memo({"select id from later where note = 2"}).kind, "lease");
}

TEST_P(TrackingTest, KeepsShapesAndValuesForTheNextLeader) {
  MemoSite site(GetParam());
  site.cache(label_of(1));
  site.cache(label_of(3));
  site.servers().stop();
  site.sql("update brand set name = 'apex' where id = 1");
  site.start_gateway();
  site.servers().sync();
  site.memo.emplace(site.port());
  EXPECT_TRUE(site.call(label_of(3)).is_hit);
  EXPECT_EQ(site.call(label_of(1)).value, "apex|5");
  EXPECT_TRUE(site.call(label_of(1)).is_hit);
}

TEST_P(TrackingTest, RefusesWhatItCannotBoundAndSaysWhyOnce) {
  MemoSite site(GetParam(), "[memo]\ntables = ['product', 'Item']\n");
  EXPECT_THAT(site.verdict({label_of(1)}), HasSubstr("brand\", which is not in `tables` under [memo]"));
  EXPECT_THAT(site.verdict({label_of(2)}), HasSubstr("not in `tables`"));
  EXPECT_THAT(site.verdict({"select now() from item"}), HasSubstr("changes although no row does"));
  EXPECT_THAT(site.verdict({"select current_user from item"}), HasSubstr("session"));
  EXPECT_THAT(site.verdict({"select name from item for update"}), HasSubstr("locks rows"));
  EXPECT_THAT(site.verdict({"select a from temporary_one"}), HasSubstr("temporary_one"));
  EXPECT_NE(site.verdict({"select a from " + std::string(300, 'x')}), "tracked");
  EXPECT_EQ(site.verdict({"select name from item"}), "tracked");
  site.call(label_of(1));
  EXPECT_FALSE(site.call(label_of(1)).is_hit);
  const std::string log = site.servers().follower().log();
  EXPECT_NE(log.find("not in `tables`"), std::string::npos);
  EXPECT_EQ(log.find("not in `tables`"), log.rfind("not in `tables`"));
  EXPECT_EQ(site.servers().watermark().term, 1U);
  if (is_postgres()) {
    EXPECT_EQ(site.sql("select tablename from pg_publication_tables order by 1"), "item\nproduct");
  }
}

TEST_P(TrackingTest, NeverRunsAClientsSql) {
  MemoSite site(GetParam());
  site.sql(is_postgres() ? "create function slow() returns int immutable language plpgsql as 'begin perform "
                           "pg_sleep(600); return 1; end'"
                         : "create function slow() returns int deterministic return sleep(600)");
  EXPECT_THAT(site.verdict({"select name from item where id = slow()"}),
              HasSubstr(is_postgres() ? "slow()" : "tracked"));
  EXPECT_THAT(site.verdict({"select name from item, absent where id = slow()"}),
              HasSubstr(is_postgres() ? "absent" : "stored function"));
  EXPECT_NE(site.verdict({"with gone as (delete from item returning id) select * from gone"}), "tracked");
  EXPECT_EQ(site.sql("select count(*) from item"), "2");
}

TEST(PostgresTrackingTest, ReadsAQueryAsItsSessionDoes) {
  MemoSite site(Brand::postgres, "[memo]\ntables = ['*', 'tenant.*']\n");
  site.change("create schema tenant; create table tenant.item (id int primary key, name text)");
  const std::string query = "select name from item where id = 1";
  const Keys tenant{"SESSION", R"({"role": "app", "path": ["pg_catalog", "tenant", "public"]})"};
  ASSERT_EQ(site.verdict({query}, tenant), "tracked");
  site.cache(query);
  EXPECT_FALSE(site.call(query, tenant).is_hit);
  EXPECT_TRUE(site.call(query, tenant).is_hit);
  EXPECT_FALSE(
      site.call(query, {"SESSION", R"({"role": "other", "path": ["pg_catalog", "tenant", "public"]})"}).is_hit);
  site.change("insert into tenant.item values (1, 'theirs')");
  EXPECT_TRUE(site.call(query).is_hit);
  EXPECT_FALSE(site.call(query, tenant).is_hit);
  site.change("drop table tenant.item");
  EXPECT_FALSE(site.call(query, tenant).is_hit);
  EXPECT_TRUE(site.call(query, tenant).is_hit);
  site.change("create table tenant.item (id int primary key, name text)");
  EXPECT_FALSE(site.call(query, tenant).is_hit);

  EXPECT_THAT(site.verdict({query}, {"SESSION", R"({"database": "other"})"}), HasSubstr("the database \"other\""));
  EXPECT_THAT(site.verdict({query}, {"SESSION", R"({"server": "1"})"}), HasSubstr("replica"));
  EXPECT_THAT(site.verdict({query}, {"SESSION", R"({"path": ["pg_temp_3", "public"]})"}), HasSubstr("temporary"));
  EXPECT_THAT(site.verdict({query}, {"SESSION", R"({"role": "tenant"})"}), HasSubstr("no \"path\""));
  EXPECT_THAT(site.verdict({query}, {"SESSION", "app"}), HasSubstr("JSON"));
  EXPECT_FALSE(site.call(query, {"SESSION", "app"}).is_hit);
  site.change("alter table public.item enable row level security");
  EXPECT_FALSE(site.call(query).is_hit);
  EXPECT_THAT(site.verdict({query}), HasSubstr("row security"));
}

TEST(PostgresTrackingTest, WidensAShapeThatTheServerTakesOnlyWithoutParameters) {
  MemoSite site;
  EXPECT_THAT(site.missing_after("update product set price = 6",
                                 {"select price = 5, count(*) from product group by price = 5 order by 1"}),
              ElementsAre(0));
  site.sql("create table visit (id int primary key, day date, at timestamp)");
  EXPECT_THAT(site.verdict({"select id from visit where at = 'now'"}), HasSubstr("changes although no row does"));
  EXPECT_THAT(site.verdict({"select id from visit where day = $1", "today"}),
              HasSubstr("changes although no row does"));
  EXPECT_EQ(site.verdict({"select id from visit where day = $1", "2020-01-01"}), "tracked");
}

TEST(PostgresTrackingTest, StartsAfreshWhenTheDatabaseMayHaveLostCommits) {
  MemoSite site(Brand::postgres, kMemo, {.own_server = true});
  site.cache(label_of(1));
  site.crash_database();
  site.start_database();
  site.servers().sync();
  EXPECT_FALSE(site.call(label_of(1), {"EVENTUAL"}).is_hit);
  EXPECT_TRUE(site.call(label_of(1), {"EVENTUAL"}).is_hit);
}

}  // namespace
}  // namespace freshet::support
