#include <fmt/core.h>

#include "drivers/drivers.h"
#include "postgres/analysis/node_tree.h"
#include "postgres/analysis/objects.h"
#include "support/labels.h"
#include "support/site.h"
#include "support/workloads/drop_feed.h"
#include "support/workloads/verdicts.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

LABEL_TEST({quick});
TEST(NodeTree, ReadsNamesThatLookLikeSyntaxAndRefusesTheRest) {
  using postgres::parse_node_tree;
  const std::string word = std::string(77, 'a') + "\\";
  const postgres::Node tree = parse_node_tree(
      "({ALIAS :name :x :odd a\\ \\)b :none <> :text \\<> :constvalue 2 [ 1 -2 ] :long\n" + word + "\n(z})\n");
  const postgres::Node& alias = tree.at(0);
  EXPECT_EQ(alias["name"].text, ":x");
  EXPECT_EQ(alias["odd"].text, "a )b");
  EXPECT_FALSE(alias["none"]);
  EXPECT_EQ(alias["text"].text, "<>");
  EXPECT_EQ(alias["constvalue"].at(1).number(), -2);
  EXPECT_EQ(alias["long"].text, std::string(77, 'a') + "(z");
  const std::size_t deep = postgres::kDeepestNodeTree + 2;
  for (const std::string& bad : Keys{"", "({A :b", "{A b}", "() ()", std::string(deep, '(') + std::string(deep, ')'),
                                     std::string(postgres::kLongestNodeTree + 1, 'a')}) {
    EXPECT_THROW(parse_node_tree(bad), FormatError) << bad.substr(0, 20);
  }
}

class PostgresDerivation : public testing::Test {
 protected:
  PostgresDerivation() {
    site.sql(
        "create table price (id int primary key, item_id int, amount int, ends timestamptz, data jsonb);"
        "insert into price values (10, 1, 5), (20, 2, 7)");
  }

  db::Derivation derive(const std::string& sql, const std::string& more = {}) {
    const config::Config config = config_for(shop, rule_loading(shop, "k", sql, more));
    return drivers::open_source(config)->schema()->derivations.at(0);
  }

  void expect_verdicts(const std::vector<std::pair<char, std::string>>& cases) {
    Keys queries;
    std::ranges::transform(cases, std::back_inserter(queries), [](const auto& each) { return each.second; });
    const std::string verdicts = verdicts_for(shop, queries);
    for (std::size_t index = 0; index < cases.size(); ++index)
      EXPECT_EQ(verdicts[index], cases[index].first) << queries[index];
  }

  Site site{Brand::postgres};
  Deployment& shop = site.postgres();
};

LABEL_SUITE({tsan});
TEST_F(PostgresDerivation, IsExactForWhatApplicationsWrite) {
  const std::string item = "from item i where i.id = :k";
  expect_verdicts({
      {'e', "select b.id from price a join price b using (item_id) where a.id = :k"},
      {'e', "select name, amount from item left join price on item_id = item.id where item.id = :k"},
      {'e', "select amount from item full join price using (id) where id = :k"},
      {'e', "select 1 " + item + " and not exists (select from price where item_id = i.id)"},
      {'e', "select name from item where id in (select item_id from price where id = :k)"},
      {'e',
       "select (select max(amount) from price where item_id = i.id), array(select amount from price where id = i.id) " +
           item},
      {'e',
       "select p.* from item i, lateral (select * from price where item_id = i.id order by amount limit 1) p where "
       "i.id = :k"},
      {'e', "with t as (select item_id, sum(amount) from price group by 1) select * from t where item_id = :k"},
      {'e', "select * from (select id from item union select item_id from price) u where id = :k"},
      {'e',
       "select * from (select item_id, rank() over (partition by item_id order by amount) from price) r where item_id "
       "= :k"},
      {'e', "select * from (select distinct on (item_id) * from price order by item_id, amount) d where item_id = :k"},
      {'e', "select * from price where id = :k or item_id = :k"},
      {'e', "select * from price where (id, item_id) = (:a, :b)"},
      {'e', "select id from item where lower(name) = :t"},
      {'e', "select id from item where left(name, 1) = :t"},
      {'e', "select id from item where id::text = :t"},
      {'e', "select concat(name, id), format('%s', id), json_build_object('a', name) " + item},
      {'e', "select id from price where data ->> 'it''s' = :t"},
      {'e',
       "select json_agg(p), to_char(max(ends), 'YYYY'), greatest(1, 2), nullif(1, 2), xmlelement(name a) from price p "
       "where id = :k"},
      {'e',
       "select x.*, g from price, jsonb_to_record(data) as x(a int), generate_series(1, amount) g, (values (1), (2)) v "
       "where id = :k"},
      {'w', "select * from (select * from price order by amount limit 1) p where item_id = :k"},
      {'w', "select * from (select item_id, rank() over (order by amount) from price) r where item_id = :k"},
      {'w', "select * from price where id = any (:ids)"},
      {'w', "with recursive r as (select id " + item +
                " union all select item_id from r join price using (id))"
                " cycle id set seen using path select id from r"},
      {'w', "select id from item where lower(name) = lower(:t)"},
      {'w', "with recursive r as (select id " + item +
                " union select item_id from r join price using (id)) select * from r"},
  });
}

TEST_F(PostgresDerivation, CanReadEveryObjectOfTheServersOwn) {
  using enum postgres::ObjectKey::Kind;
  postgres::Connection connection({.url = shop.source_url});
  postgres::ObjectKeys keys;
  for (const auto& [kind, catalog] :
       {std::pair(relation, "pg_class"), std::pair(function, "pg_proc"), std::pair(operation, "pg_operator")}) {
    const std::string ids = site.sql(fmt::format("select oid from {}", catalog));
    for (const std::string_view id : split(ids, '\n')) keys.insert({kind, parse_integer<postgres::Oid>(id).value()});
  }
  EXPECT_EQ(postgres::parse_objects(fetch_objects(connection, keys)).stamps.size(), keys.size());
}

TEST_F(PostgresDerivation, DoesNotCacheWhatItCannotBound) {
  site.sql(
      "create materialized view totals as select 1 as id; create unlogged table scratch (id int); create sequence "
      "counter;"
      "create view dumped as select ('now'::text)::date; create function day_of(t text) returns date return t::date;"
      "create view recent as select * from price where ends > current_date");
  std::string deep = "1";
  for (int level = 0; level < 210; ++level) deep = fmt::format("abs({} + id)", deep);
  expect_verdicts({{'u', "select * from price where ends > now()"},
                   {'u', "select * from price where ends > 'today'"},
                   {'u', "select * from price where ends > date E'today'"},
                   {'u', "select * from price where ends = any ('{today}')"},
                   {'u', "select * from dumped"},
                   {'u', "select day_of('now')"},
                   {'e', "select 'Pay now', 'today' from price where ends > '2020-01-01'"},
                   {'u', "select age(ends) from price"},
                   {'u', "select * from recent"},
                   {'u', "select * from price order by random()"},
                   {'u', "select * from price tablesample system (50)"},
                   {'u', "select ctid from price"},
                   {'u', "select current_setting('work_mem')"},
                   {'u', "select query_to_xml('select * from price', true, true, '')"},
                   {'u', "select nextval('counter')"},
                   {'u', "select * from totals"},
                   {'u', "select * from scratch"},
                   {'u', "select * from pg_class"},
                   {'u', "show work_mem"},
                   {'u', "with gone as (delete from price returning id) select * from gone"},
                   {'u', "select " + deep + " from price"},
                   {'e', "select age(ends, ends), ends < date '2020-01-01', pg_sleep(0) from price"},
                   {'-', "select nothing"}});
  EXPECT_EQ(derive("select * from totals", "ignore = ['totals']").problem, "");
  EXPECT_EQ(derive("select current_setting('work_mem')", "functions = { current_setting = [] }").problem, "");
}

TEST_F(PostgresDerivation, LooksIntoSqlFunctionsAndIsToldOfOthers) {
  site.sql(R"(
    create function named(n int, bonus int default 0) returns bigint language sql
      as 'select sum(amount) + bonus from price where item_id = named.n;';
    create function numbered(int) returns setof price language sql as 'select * from price where item_id = $1';
    create function atomic(n int) returns bigint begin atomic select named(n); end;
    create function short(n int) returns bigint return (select max(amount) from price where id = n);
    create function shadowed(id int) returns bigint language sql as 'select sum(amount) from price where item_id = id';
    create function root(n int) returns int language sql
      as 'select coalesce((select root(item_id) from price where id = n), n)';
    create function since(t timestamptz default now()) returns timestamptz language sql as 'select t';
    create function step(a bigint, n int) returns bigint language sql as 'select named(n)';
    create aggregate steps(int) (sfunc = step, stype = bigint);
    create function noted(n int) returns bigint language sql as 'select named(n); -- of one item';
    create function of_row(r item) returns bigint language sql as 'select length(r.name) + length((r).name)';
    create function next(int) returns int begin atomic return $1 + 1; end;
    create function head(anyarray) returns anyelement language sql as 'select $1[1]';
    create function two(n int) returns int language sql as 'select 1; select n';
    create function liar(n int) returns bigint language plpgsql immutable as 'begin return named(n); end';
    create operator === (leftarg = bigint, rightarg = int, function = step))");
  expect_verdicts({{'e', "select named(id) from item where id = :k"},
                   {'e', "select named(bonus => 1, n => :k)"},
                   {'e', "select * from numbered(:k)"},
                   {'e', "select atomic(:k), short(:k)"},
                   {'e', "select 1::bigint === :k"},
                   {'e', "select noted(:k), next(1)"},
                   {'e', "select of_row(item) from item where id = :k"},
                   {'e', "select head(array_agg(id)), head(array[1]) from item where id = :k"},
                   {'w', "select shadowed(:k)"},
                   {'w', "select root(:k)"},
                   {'w', "select steps(id) from item where id = :k"},
                   {'u', "select since()"},
                   {'u', "select two(:k)"},
                   {'u', "select liar(:k)"}});
  EXPECT_THAT(derive("select liar(:k)").problem, HasSubstr(R"(functions = { "liar" = ["price"] })"));
  EXPECT_THAT(derive("select liar(:k)", "functions = { liar = ['price'] }").read, ElementsAre("price"));
  EXPECT_THAT(derive("select liar(:k)", "functions = { liar = ['prise'] }").problem, HasSubstr("Correct the name"));
}

TEST_F(PostgresDerivation, AFunctionRunsUnderTheSearchPathOfItsCaller) {
  site.sql(
      "create schema side; create table side.price (id int primary key, amount int);"
      "create function inside(int) returns int language sql as 'select amount from price where id = $1';"
      "create function outside(int) returns int language sql set search_path = side, public as 'select inside($1)'");
  EXPECT_THAT(derive("select outside(:k)").read, ElementsAre("side.price"));
  EXPECT_THAT(derive("select outside(:k), inside(:k)").read, ElementsAre("price", "side.price"));
}

TEST_F(PostgresDerivation, ALookupNeverScansALargeTable) {
  site.sql(
      "create table sale (id int, item_id int, who text) partition by range (id);"
      "create table sale_low partition of sale for values from (0) to (6000); create table sale_high partition of sale "
      "default;"
      "insert into sale select n, n, n from generate_series(1, 12000) n; analyze sale");
  const std::string by_id = "select name from sale join item on item.id = item_id where sale.id = :k";
  const std::string by_name = "select item.id from sale join item on lower(who) = name where sale.id = :k";
  EXPECT_THAT(derive(by_id).warnings, ElementsAre(HasSubstr(R"(CREATE INDEX ON public.sale ("item_id");)")));
  site.sql("create index on sale_low (item_id)");
  EXPECT_EQ(verdicts_for(shop, {by_id, by_name}), "ww");
  const std::string meaning = derive(by_id).meaning;
  const std::string advice = derive(by_name).warnings.at(0);
  site.sql("create index on sale_high (item_id);" + advice.substr(advice.find("CREATE")));
  EXPECT_EQ(verdicts_for(shop, {by_id, by_name}), "ee");
  EXPECT_EQ(derive(by_id).meaning, meaning);
}

TEST_F(PostgresDerivation, SetupGivesOnlyTheIdentitiesThatAreNeeded) {
  shop.follow(rule_loading(shop, "whole", "select * from item where id = :id") +
              rule_loading(shop, "part", "select amount from price where id = :id"));
  EXPECT_EQ(site.sql("select relname, relreplident from pg_class where relname in ('item', 'price') order by 1"),
            "item|d\nprice|f");
}

TEST_F(PostgresDerivation, FollowsPoliciesForWhatTheApplicationReads) {
  site.sql("create table member (item_id int primary key); alter table price enable row level security");
  shop.follow("[[cache]]\nkey = 'k:{id}'\nreads = 'select amount from price where id = :id'\ndelete_again = '0s'\n");
  const Keys cached{"k:10", "k:20"};
  EXPECT_EQ(shop.gone_after("create policy members on price using (item_id in (select item_id from member))", cached),
            cached);
  EXPECT_EQ(shop.gone_after("insert into member values (1)", cached), cached);
}

TEST_F(PostgresDerivation, FollowsTheWayThatNamesResolve) {
  site.sql(
      "create schema front; create schema back; create table back.item as select 1 as id, 'back' as name;"
      "alter role app set search_path = front, public");
  site.serve(rule_loading(shop, "name", "select name from item where id = :id"));
  const auto comes_to_store = [this](const std::string& value) {
    return eventually([&] {
      return site.client()({"GET", "name:1"}) == bulk(value) && site.redis({"GET", "name:1"}) == bulk(value);
    });
  };
  ASSERT_TRUE(comes_to_store("tea"));
  site.sql("create table front.item as select 1 as id, 'front' as name");
  EXPECT_EQ(site.client()({"FRESHET.GET", "name:1", "LATEST"}), bulk("front"));
  EXPECT_FALSE(derive("select name from item").settings.may_be_hidden);
  EXPECT_TRUE(derive("select amount from price").settings.may_be_hidden);
  site.change("alter role app set search_path = back, public");
  ASSERT_TRUE(comes_to_store("back"));
  site.change("update back.item set name = 'changed'");
  EXPECT_THAT(shop.keys(), IsEmpty());
}

TEST_F(PostgresDerivation, WhateverANameComesToMeanIsLoadedAndStored) {
  struct Case {
    std::string schema;
    std::string sql;
    std::string change;
    std::string value;
  };
  const std::vector<Case> cases{
      {"create function label(n bigint) returns text return 'old'", "select label(1)",
       "create function label(n int) returns text return 'new'", "new"},
      {"create type size as enum ('s')", "select enum_last(null::size)", "alter type size add value 'l'", "l"},
      {"create type pair as (a int)", "select to_json(row(1)::pair)", "alter type pair rename attribute a to z",
       R"({"z":1})"},
      {"create domain money2 as numeric(4, 1)", "select 1::money2",
       "drop domain money2; create domain money2 as numeric(4, 2)", "1.00"},
      {"create operator ### (leftarg = int, rightarg = int, function = int4pl)", "select 3 ### 2",
       "drop operator ### (int, int); create operator ### (leftarg = int, rightarg = int, function = int4mi)", "1"},
      {"create collation mine (locale = 'C')", "select least('a', 'B' collate mine)",
       "drop collation mine; create collation mine (provider = icu, locale = 'und')", "a"},
      {"create view sides as select 1 as a, 2 as b", "select a from sides",
       "alter view sides rename a to c; alter view sides rename b to a", "2"}};
  std::string rules;
  for (const Case& each : cases) {
    site.sql(each.schema);
    rules += rule_loading(shop, fmt::format("k{}", &each - cases.data()), each.sql);
  }
  site.serve(rules, "sql_connections = 1");
  for (const Case& each : cases) {
    const std::string key = fmt::format("k{}", &each - cases.data());
    const auto stored = [&] {
      eventually([&] {
        site.client()({"GET", key});
        return site.redis({"GET", key}) != "nil";
      });
      return site.redis({"GET", key});
    };
    EXPECT_THAT(stored(), AllOf(Not("nil"), Not(bulk(each.value)))) << each.sql;
    site.change(each.change);
    EXPECT_EQ(stored(), bulk(each.value)) << each.sql;
  }
}

TEST_F(PostgresDerivation, WhatIsChangedAndChangedBackWhileNoFollowerRunsPurges) {
  site.sql(
      "create schema front; alter role app set search_path = front, public; alter table price enable row level "
      "security;"
      "create view names as select id, name from item");
  shop.follow(rule_loading(shop, "item", "select name from item where id = :id") +
              rule_loading(shop, "price", "select amount from price where id = :id") +
              rule_loading(shop, "view", "select name from names where id = :id"));
  const Keys cached{"item:1", "price:10", "view:1"};
  const auto gone_after = [&](const std::string& change, const std::string& undo) {
    shop.stop();
    site.sql(change);
    shop.put(cached);
    site.sql(undo);
    shop.start();
    shop.sync();
    return shop.missing(cached);
  };
  EXPECT_THAT(gone_after("create table other (id int)", "drop table other"), IsEmpty());
  EXPECT_THAT(gone_after("create or replace view names as select id, 'x'::varchar(200) as name from item",
                         "create or replace view names as select id, name from item"),
              ElementsAre("view:1"));
  EXPECT_THAT(gone_after("create policy some_rows on price using (id > 10)", "drop policy some_rows on price"),
              ElementsAre("price:10"));
  EXPECT_THAT(gone_after("create view front.item as select 1 as id, 'x' as name", "drop view front.item"),
              testing::Contains("item:1"));
}

TEST_F(PostgresDerivation, ALockPutsOffVouchingAndPurgesNothing) {
  shop.follow(rule_loading(shop, "k", "select name, amount from item join price using (id) where id = :id"));
  shop.put({"k:1"});
  const Site::Sql migration = site.connect();
  migration("begin; lock table price");
  site.change("alter table item add column extra int");
  EXPECT_EQ(shop.watermark().sweeping.size(), 1);
  migration("commit");
  EXPECT_TRUE(eventually([this] { return shop.watermark().sweeping.empty(); }));
  EXPECT_THAT(shop.keys(), ElementsAre("k:1"));
}

TEST(PostgresDerivationWithoutOwnership, ANewTableThatIsNotInTheLogLeavesTheRuleUncached) {
  Site site(Brand::postgres, {.superuser = false});
  Deployment& shop = site.postgres();
  site.sql("create view names as select id, name::text from item");
  site.serve(rule_loading(shop, "name", "select name from names where id = :id"));
  shop.admin("create table theirs as select 1 as id, 'theirs' as name; grant select on theirs to app");
  site.change("create or replace view names as select id, name from theirs");
  EXPECT_EQ(site.client()({"GET", "name:1"}), bulk("theirs"));
  EXPECT_THAT(shop.keys(), IsEmpty());
  EXPECT_THAT(shop.freshet({"status"}).out, HasSubstr(R"(is not cached: it reads "theirs")"));
  shop.admin(shop.succeed({"setup", "--print"}));
  EXPECT_TRUE(eventually([&] { return site.client()({"GET", "name:1"}) == bulk("theirs") && !shop.keys().empty(); }));
}

}  // namespace
}  // namespace freshet::support
