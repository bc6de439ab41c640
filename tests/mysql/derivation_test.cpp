#include <fmt/core.h>

#include <algorithm>

#include "config/config.h"
#include "mysql/made_up_objects.h"
#include "mysql/source.h"
#include "support/labels.h"
#include "support/mysql_deployment.h"

// What is derived from the SQL of rules, held against what the servers make of it.

namespace freshet::support {
namespace {

const std::string kBlog = R"(
create table author (id int primary key, name varchar(20), code varchar(20) collate utf8mb4_bin, born date);
create table post (id int primary key, author_id int, title varchar(20), score int, note varchar(20),
  secret int invisible, twice int as (score * 2) virtual, index (author_id));
create table tag (id int primary key, name varchar(20), doc json);
create table post_tag (post_id int, tag_id int, primary key (post_id, tag_id));
create view good as select id, author_id, title from post where score > 1;
create view byline (who, titles) as select a.id, group_concat(g.title order by g.title separator ', ')
  from author a left join good g on g.author_id = a.id
  where not exists (select 1 from post_tag pt where pt.post_id = g.id and pt.tag_id = 3) group by a.id;
create function tag_count() returns int reads sql data begin
  declare n decimal(9, 0); select count(*) into n from tag; return (n); end;
insert into author values (1, '1', '1', '0001-01-01'), (2, '2', '2abc', '0002-02-02'), (3, 'x', '3', null);
insert into post (id, author_id, title, score) values (1, 1, '1', 1), (2, 1, '2', 2), (3, 2, '3', 3), (4, null, 'y', 2);
insert into tag values (1, '1', '[1]'), (2, '2', '[2, 3]'), (3, 'z', '[]');
insert into post_tag values (1, 1), (2, 1), (2, 2), (3, 2))";

struct BlogQuery {
  std::string sql;
  std::string widths;  ///< See widths_of().
  std::optional<Engine> only;
};

const std::vector<BlogQuery> kBlogQueries{
    {"select * from post where id = :k", "post:row"},
    {"select twice from post where secret in (:k)", "post:row"},
    {"select Title from shop.post where (shop.post.ID, score) = (:k, 2)", "post:row"},
    {"select title from post where id = :k or author_id = :k", "post:row"},
    {"select title from post where :k in (id, author_id)", "post:row"},
    {"select title from post where coalesce(author_id, id) = :k", "post:row"},
    {"select id from post where lower(trim(title)) = :k", "post:via"},
    {"select id from post where id % 4 = :k", "post:via"},
    {"select id from author where year(born) = :k", "author:via"},
    {"select title from post order by id limit 1 offset :k", "post:wide"},
    {"select t.name from post p join post_tag pt on pt.post_id = p.id join tag t on t.id = pt.tag_id"
     " where p.author_id = :k",
     "post:row post_tag:via tag:via"},
    {"select distinct b.post_id from post_tag a join post_tag b on b.tag_id = a.tag_id where a.post_id = :k",
     "post_tag:via"},
    {"select title from author a left join post p on p.author_id = a.id where a.id = :k", "author:row post:row"},
    {"select title from post p right join author a on p.author_id = a.id where a.id = :k", "author:row post:row"},
    {"select a.id, title from author a left join post p on p.author_id = a.id and a.id = :k", "author:wide post:row"},
    {"select tag_id from author a left join post p join post_tag pt on post_id = p.id on author_id = a.id"
     " where a.id = :k",
     "author:row post:row post_tag:via"},
    {"select * from author join tag using (id) where id = :k", "author:row tag:row"},
    {"select * from author natural left join tag where id = :k", "author:row tag:row"},
    {"with j (a, b, c, d, e, f) as (select * from author right join tag using (id)) select a from j where b = :k",
     "author:via tag:via"},
    {"with j (a, b, c, d, e, f) as (select * from author join tag using (name)) select a from j where b = :k",
     "author:row tag:via"},
    {"select 1 from author a where id = :k and not exists (select 1 from post where author_id = a.id and score > 2)",
     "author:row post:row"},
    {"select title from post where id in (select post_id from post_tag where tag_id = :k)", "post:via post_tag:row"},
    {"select title from post where id not in (select post_id from post_tag where tag_id = :k)",
     "post:wide post_tag:row"},
    {"select (select max(score) from post where author_id = a.id) from author a where id = :k", "author:row post:row"},
    {"select (select count(*) from post where id = id) from author where id = :k", "author:row post:wide"},
    {"select id as n, (select count(*) from post where score = n) from author where id = :k", "author:wide post:wide"},
    {"select (select max(a.born) from tag limit 1) from author a where id = :k", "author:wide tag:wide"},
    {"select n from author a, lateral (select count(*) n from post where author_id = a.id) x where a.id = :k",
     "author:row post:row", Engine::mysql},
    {"with p as (select * from post) select x.title from p x join p y on x.id = y.score where y.author_id = :k",
     "post:via"},
    {"with recursive up as (select id, score from post where id = :k union select p.id, p.score + 0 from post p"
     " join up on p.id = up.score) select id from up",
     "post:wide"},
    {"select * from (select id, name from author union all select id, name from tag) u where id = :k",
     "author:row tag:row"},
    {"select id from author where id = :k except select author_id from post where author_id = :k",
     "author:row post:row"},
    {"select * from ((select id from author) union (select id from tag) order by 1 desc limit 2) u where id = :k",
     "author:wide tag:wide"},
    {"select * from (select author_id a, sum(score) from post group by a) s where a = :k", "post:row"},
    {"select * from (select author_id a, sum(score) from post group by 1) s where a = :k", "post:row"},
    {"select n from (select max(author_id) score, count(*) n from post group by score) s where score = :k",
     "post:wide"},
    {"select * from (select author_id a, sum(score) from post group by a with rollup) s where a = :k", "post:wide"},
    {"select max(score) m from post where author_id = :k having m > 2", "post:row"},
    {"select r from (select author_id, rank() over w r from post window w as (partition by author_id order by score)) s"
     " where author_id = :k",
     "post:row"},
    {"select r from (select author_id, sum(score) over (order by id rows between 1 preceding and current row) r"
     " from post) s where author_id = :k",
     "post:wide"},
    {"select n from tag, json_table(doc, '$[*]' columns (n int path '$')) j where id = :k", "tag:row"},
    {"select titles from byline where who = :k", "author:row post:row post_tag:via"},
    {"select title, tag_count() from post where id = :k", "post:row tag:wide"},
    {"select cast(score as decimal(4, 1)), convert(title, char(2)), substring(title from 1 for 2), position('1' in "
     "title),"
     " trim(leading 'x' from note), date '2020-01-01' + interval score day, timestampdiff(day, '2020-01-01', "
     "'2021-01-01'),"
     " case score when 1 then 'a' 'b' else _utf8mb4'c' end from post force index (primary) where id = :k",
     "post:row"},
    {"select title from post where id = :k for update", "post:row"},
    // The server converts these.
    {"select title from post p join author a on a.code = p.id where p.author_id = :k", "author:wide post:row"},
    {"select a.id from post p join author a on a.code = p.title where p.id = :k", "author:wide post:row"},
    // As Django writes them.
    {"SELECT `post`.`id`, COUNT(`post_tag`.`tag_id`) AS `n` FROM `post` LEFT OUTER JOIN `post_tag` ON (`post`.`id` ="
     " `post_tag`.`post_id`) WHERE `post`.`author_id` = :k GROUP BY `post`.`id` ORDER BY 2 DESC, 1 ASC LIMIT 21",
     "post:row post_tag:via"},
    {"SELECT `post`.`title` FROM `post` WHERE EXISTS(SELECT 1 AS `a` FROM `post_tag` U0 WHERE (U0.`post_id` ="
     " (`post`.`id`) AND U0.`tag_id` = :k) LIMIT 1)",
     "post:via post_tag:row"},
    // As Drizzle does.
    {"select `author`.`name`, `author_posts`.`data` as `posts` from `author` `author` left join lateral (select"
     " coalesce(json_arrayagg(json_array(`title`)), json_array()) as `data` from (select *, row_number() over (order by"
     " `author_posts`.`id` desc) from `post` `author_posts` where `author_posts`.`author_id` = `author`.`id` limit 5)"
     " `author_posts`) `author_posts` on true where `author`.`id` = :k limit 1",
     "author:row post:row", Engine::mysql},
};

const Keys kBlogChanges{
    "update post set title = '2' where id = 1",
    "update post set score = 3, secret = 2 where id = 2",
    "update post set score = 5 where id = 2",
    "update post set author_id = 3 where id = 3",
    "insert into post (id, author_id, title, score) values (5, 2, ' 3', 1)",
    "insert into post_tag values (5, 3), (2, 3)",
    "update post_tag set tag_id = 1 where post_id = 3",
    "update tag set name = '3', doc = '[4]' where id = 2",
    "update author set code = '2' where id = 3",
    "update author set name = '3', born = '0003-00-00' where id = 1",
    "insert into tag values (9, '2', '[]')",
    "delete from tag where id = 1",
    "delete from post where id = 2; delete from post_tag where post_id = 2",
    "delete from author where id = 2",
};

std::string reading_rule(const std::string& key, const std::string& sql, const std::string& more = {}) {
  return fmt::format("[[cache]]\nkey = '{}'\nreads = ['''{} ''']\ndelete_again = '0s'\n{}\n", key, sql, more);
}

class MysqlDerivation : public EngineTest {
 protected:
  db::Derivations derived(MysqlDeployment& shop, const std::string& text) {
    shop.configure(text);
    const rules::Rules rules = config::load_config(shop.directory() / "freshet.toml").rules;
    return mysql::open_source({.url = shop.source_url}, "freshet", rules)->schema()->derivations;
  }

  std::string widths(MysqlDeployment& shop, const std::string& sql, const std::string& more = {}) {
    return widths_of(derived(shop, reading_rule("key:{k}", sql, more)).at(0));
  }
};

LABEL_TEST({quick}, Engine::mariadb);
TEST_P(MysqlDerivation, IsAsNarrowAsExpectedAndDropsEachKeyWhoseRowsChange) {
  MysqlDeployment shop(GetParam());
  shop.sql("set sql_mode = '';" + kBlog);
  std::vector<BlogQuery> readings = kBlogQueries;
  std::erase_if(readings, [](const BlogQuery& reading) { return reading.only.value_or(GetParam()) != GetParam(); });
  std::string rules;
  for (std::size_t index = 0; index < readings.size(); ++index)
    rules += reading_rule(fmt::format("q{}:{{k}}", index), readings[index].sql);
  const db::Derivations derivations = derived(shop, rules);
  std::map<std::string, std::string> queries;
  Keys keys;
  for (const auto& [index, derivation] : derivations) {
    ASSERT_EQ(derivation.problem, "") << readings[index].sql;
    EXPECT_EQ(widths_of(derivation), readings[index].widths) << readings[index].sql;
    const std::string quote = derivation.placeholders.at(0).shape == model::kIntegerShape ? "" : "'";
    for (const int value : {1, 2, 3}) {
      const auto spell = [&](std::size_t) { return fmt::format("{0}{1}{0}", quote, value); };
      queries[keys.emplace_back(fmt::format("q{}:{}", index, value))] =
          db::SqlTemplate(readings[index].sql, db::Dialect::mysql).render(spell);
    }
  }
  const auto results = [&] {
    std::map<std::string, std::vector<db::Values>> all;
    for (const auto& [key, sql] : queries) std::ranges::sort(all[key] = shop.sql(sql).rows);
    return all;
  };
  shop.follow(rules);
  auto before = results();
  for (const std::string& change : kBlogChanges) {
    const Keys gone = shop.gone_after(change, keys);
    const auto after = results();
    for (const std::string& key : keys) {
      if (before.at(key) == after.at(key)) continue;
      EXPECT_EQ(std::ranges::count(gone, key), 1) << change << "\n" << queries[key];
    }
    before = after;
  }
  EXPECT_THAT(shop.gone_after("update post set note = 'unread' where id = 1", {"q0:1", "q0:2", "q3:1", "q10:1"}),
              ElementsAre("q0:1"));
  EXPECT_THAT(shop.follower().log(), Not(HasSubstr("query failed")));
}

TEST_P(MysqlDerivation, ALookupFindsTheKeyAsTheServerPrintsIt) {
  struct Case {
    std::string type;
    std::string value;
    std::string key = "{}";  ///< Of the column.
  };
  const std::vector<Case> cases{
      {"bigint unsigned", "18446744073709551615"},
      {"bigint unsigned", "18446744073709551615", "{} % 1000"},
      {"bigint", "-9007199254740993", "abs({})"},
      {"int(5) zerofill", "42"},
      {"decimal(30, 20)", "1.00000000000000000001"},
      {"year", "2006"},
      {"time(1)", "'-101:02:03.4'"},
      {"date", "'2020-02-29'"},
      {"timestamp(3) null", "'2020-02-29 01:02:03.004'"},
      {"datetime", "'2020-02-29 23:02:03'", "date({})"},
      {"datetime", "'2020-02-29 23:02:03'", "extract(month from {})"},
      {"enum('2', '1')", "'1'"},
      {"varbinary(9)", "'a b '"},
      {"char(9) character set latin1", "'Été'", "length({})"},
      {"varchar(9) character set latin1", "'Été'", "md5({})"},
      {"varchar(9) collate utf8mb3_turkish_ci", "'IŞIK'", "lower({})"},
      {"text collate utf8mb4_bin", "'Tea pot'", "substring(ucase({}), 2, 4)"},
  };
  MysqlDeployment shop(GetParam());
  std::string rules;
  Keys keys;
  for (const Case& each : cases) {
    const std::size_t index = keys.size();
    const auto of = [&each](std::string_view column) { return fmt::format(fmt::runtime(each.key), column); };
    shop.sql(fmt::format("create table a{0} (v {1}, n int); create table b{0} (v {1}); insert into b{0} values ({2})",
                         index, each.type, each.value));
    rules += reading_rule(fmt::format("t{}:{{k}}", index),
                          fmt::format("select n from a{0} a join b{0} b using (v) where {1} = :k", index, of("b.v")));
    keys.push_back(fmt::format("t{}:{}", index, shop.value(fmt::format("select {} from b{}", of("v"), index))));
  }
  for (const auto& [index, derivation] : derived(shop, rules))
    EXPECT_THAT(widths_of(derivation), testing::MatchesRegex("a[0-9]+:(row|via) b[0-9]+:(row|via)")) << keys[index];
  shop.follow(rules);
  std::string inserts = "do 0";
  for (std::size_t index = 0; index < cases.size(); ++index)
    inserts += fmt::format("; insert into a{0} select v, 1 from b{0}", index);
  EXPECT_EQ(shop.gone_after(inserts, keys), keys);
  EXPECT_THAT(shop.follower().log(), Not(HasSubstr("query failed")));
}

TEST_P(MysqlDerivation, NamesWhatCannotBeBoundedWithItsFix) {
  MysqlDeployment shop(GetParam());
  shop.sql(kBlog +
           ";create function mood() returns int no sql return @mood;"
           "create function today() returns date no sql return curdate();"
           "create table shift (id int primary key, opens time, began timestamp null, handler int);"
           "create function shifts() returns int reads sql data"
           " begin declare n int default (select count(handler) from shift); return n; end;"
           "create procedure titles(who int) select title from good where author_id = who;"
           "create procedure dynamic() begin prepare s from 'select 1'; execute s; end");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"select nothing from post", "does not run: Unknown column 'nothing'"},
      {"select 1 from post where note < current_date", "has current_date(), so its result changes"},
      {"select today()", "Set `ttl`"},
      {"select unix_timestamp()", "has unix_timestamp()"},
      {"select id from post order by rand()", "has rand()"},
      {"select @n := @n + 1 from post", "uses the variable @n"},
      {"select cast(opens as date) from shift", "a TIME that may be given today's date"},
      {"select 1 from shift where opens < began", "a TIME that may be given today's date"},
      {"select @@hostname", R"(functions = { "@@hostname" = [] })"},
      {"select current_user", "calls current_user(), which reads the state"},
      {"select default(score) from post", "calls default()"},
      {"select mood()", "calls mood(), which uses the variable @mood"},
      {"call dynamic()", "calls dynamic(), which has the statement EXECUTE"},
      {"select count(*) from information_schema.tables", "which is the server's own"},
      {"show tables", "it is not a SELECT"},
  };
  for (const auto& [sql, problem] : cases) EXPECT_THAT(widths(shop, sql), HasSubstr(problem)) << sql;
  EXPECT_EQ(widths(shop, "select today(), sleep(0), get_lock('a', 0) from post where id = :k", "ttl = '1s'"),
            "post:row");
  EXPECT_EQ(widths(shop, "select mood(), user() from tag where id = :k", "functions = { MOOD = ['good'], user = [] }"),
            "post:wide tag:row");
  EXPECT_THAT(widths(shop, "select mood()", "functions = { mood = ['psot'] }"), HasSubstr("no such table"));
  EXPECT_EQ(widths(shop, "call titles(:k)"), "post:wide");
  EXPECT_EQ(widths(shop, "select shifts()"), "shift:wide");
  EXPECT_EQ(widths(shop, "select id from shift where date(began) = :k"), "shift:wide");
  EXPECT_EQ(widths(shop, "select @n := @n + 1 from post, (select @n := 0) n", "functions = { '@n' = [] }"),
            "post:wide");
  EXPECT_EQ(widths(shop, "select title from post where id = :k for update nowait"), "post:row");
  if (!is_mariadb()) return;
  shop.sql(
      "create sequence s; create table aged (id int, born date, age int as (datediff(now(), born)));"
      "create table kept (id int) with system versioning");
  for (const char* sql : {"select next value for s", "select nextval(s)", "select * from s"})
    EXPECT_THAT(widths(shop, sql), testing::AnyOf(HasSubstr("cannot be followed"), HasSubstr("does not run"))) << sql;
  EXPECT_THAT(widths(shop, "select age from aged where id = :k"), HasSubstr("has current_timestamp()"));
  EXPECT_EQ(widths(shop, "select born from aged where id = :k"), "aged:row");
  EXPECT_EQ(widths(shop, "select * from kept where id = :k"), "kept:row");
  EXPECT_EQ(widths(shop, "select * from kept for system_time all where id = :k"), "kept:wide");
}

TEST_P(MysqlDerivation, AViewMeansTheTablesThatItWasMadeOf) {
  MysqlDeployment shop(GetParam(), {.grants = "all on *.*"});
  shop.sql(kBlog +
           ";drop database if exists elsewhere; create database elsewhere; create table elsewhere.post (id int);"
           "create view elsewhere.titles as select id, title from shop.post;"
           "create view tagged as with post as (select id from tag) select id from post join shop.post p using (id)");
  EXPECT_EQ(widths(shop, "select title from elsewhere.titles where id = :k"), "post:row");
  EXPECT_EQ(widths(shop, "select id from tagged where id = :k"), "post:row tag:row");
  shop.sql("drop database elsewhere");
}

TEST_P(MysqlDerivation, NamesTheGrantThatItLacks) {
  MysqlDeployment shop(GetParam(), {.grants = "replication slave, replication client on *.*"});
  shop.sql(kBlog + ";grant select on good to app; grant execute on function tag_count to app");
  const std::string of_view = "select title from good where id = :k";
  EXPECT_THAT(widths(shop, of_view), HasSubstr("SHOW VIEW on `shop`.`good`"));
  shop.sql("grant show view on good to app");
  EXPECT_THAT(widths(shop, of_view), HasSubstr("SELECT on all of `shop`.`post`"));
  EXPECT_EQ(widths(shop, of_view, "ignore = ['post']"), "");
  shop.sql("grant select on post to app; grant select on tag to app");
  EXPECT_EQ(widths(shop, of_view), "post:row");

  EXPECT_EQ(widths(shop, "select tag_count()", "functions = { tag_count = ['tag'] }"), "tag:wide");
  EXPECT_THAT(widths(shop, "select tag_count()"), HasSubstr("cannot look into"));
  const os::Finished check = shop.freshet({"check"});
  EXPECT_NE(check.status, 0);
  EXPECT_THAT(check.out + check.err, HasSubstr("is not cached: `reads` cannot be followed: it calls tag_count()"));
  shop.sql(is_mariadb() ? "grant select on mysql.proc to app" : "grant show_routine on *.* to app");
  EXPECT_EQ(widths(shop, "select tag_count()"), "tag:wide");
}

TEST_P(MysqlDerivation, WidensALookupThatWouldScanALargeTable) {
  MysqlDeployment shop(GetParam());
  shop.sql(
      "create table a (id int primary key, b_id int) engine = MyISAM; create table b (id int primary key, n int);"
      "insert into a values " +
      numbered_rows("{0}, {0}", 0, 10'000));
  const std::string rule = reading_rule("key:{k}", "select n from a join b on b.id = b_id where a.id = :k");
  EXPECT_THAT(derived(shop, rule).at(0).warnings, ElementsAre(HasSubstr("ALTER TABLE `shop`.`a` ADD INDEX (`b_id`);")));
  shop.sql("alter table `shop`.`a` add index (`b_id`)");
  EXPECT_EQ(widths_of(derived(shop, rule).at(0)), "a:row b:via");

  // MariaDB has no index for this.
  const std::string wrapped = reading_rule("key:{k}", "select n from a join b on b.id = abs(b_id) where a.id = :k");
  const Keys advice = derived(shop, wrapped).at(0).warnings;
  ASSERT_EQ(advice.size(), GetParam() == Engine::mariadb ? 0 : 1);
  if (advice.empty()) return;
  shop.sql("alter table a engine = InnoDB;" + advice[0].substr(advice[0].find("ALTER")) + "analyze table a");
  EXPECT_EQ(widths_of(derived(shop, wrapped).at(0)), "a:row b:via");
}

INSTANTIATE_TEST_SUITE_P(On, MysqlDerivation, kBothServers, testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
