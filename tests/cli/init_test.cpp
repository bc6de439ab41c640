#include "config/config.h"
#include "net/reserved_port.h"
#include "support/environment.h"
#include "support/mysql_deployment.h"
#include "support/shop.h"

namespace freshet::support {
namespace {

using namespace std::string_literals;
using testing::UnorderedElementsAre;

const std::string kFilmTables = R"(
    create table shop_film (id int primary key, title text, slug varchar(50) unique);
    create table shop_actor (id int primary key, name text);
    create table shop_category (id int primary key, name text);
    create table shop_film_actors (id int primary key, film_id int, actor_id int,
      foreign key (film_id) references shop_film (id), foreign key (actor_id) references shop_actor (id));
    create table shop_film_categories (film_id int, category_id int, primary key (film_id, category_id),
      foreign key (film_id) references shop_film (id), foreign key (category_id) references shop_category (id));
    create table stock (store_id int, film_id int, copies int, primary key (store_id, film_id));
    create table users (id int primary key, email varchar(50) unique, name text, balance numeric(9, 2));
    create table sessions (id int primary key);
    insert into shop_film values (1, 'One', 'the-first-1'), (2, 'Two', 'second'), (3, 'Three', 'third');
    insert into shop_actor values (1, 'Ada'), (2, 'Bea');
    insert into shop_film_actors values (1, 2, 1), (2, 3, 1);
    insert into shop_category values (1, 'Drama'), (2, 'Comedy'), (3, 'Horror');
    insert into stock values (1, 2, 5);
    insert into shop_film_categories values (1, 2);
    insert into users values (1, 'ann@example.com', 'Anna', 12.5), (2, 'bob@example.com', 'Robert', 0);
    insert into sessions values (1), (2))";

struct Drafted {
  std::string text;
  Keys keys;  ///< Of the rules that are not commented out.
};

Drafted draft(BaseDeployment& shop) {
  const std::size_t start = shop.source_url.find("app:") + 4;
  const ScopedVariable password("DB_PASSWORD", shop.source_url.substr(start, shop.source_url.find('@') - start));
  Drafted drafted{shop.succeed({"init", "--source", shop.source_url, "--redis", shop.redis_url})};
  shop.configure(drafted.text.substr(drafted.text.find("\n#")));
  for (const rules::Rule& each : config::parse_config(drafted.text, "draft").rules) {
    drafted.keys.push_back(each.key.text());
    EXPECT_TRUE(!each.load || drafted.text.find("One rule for each table") != std::string::npos) << each.name;
  }
  return drafted;
}

/// Empties Redis, and sets each key to its value.
void cache_only(BaseDeployment& shop, const std::vector<std::pair<std::string, std::string>>& entries) {
  shop.cache().call({"FLUSHALL"});
  for (const auto& [key, value] : entries) shop.cache().call({"SET", key, value});
}

TEST(InitFromKeys, DraftsRulesForADjangoShopThatWorkAsTheyAre) {
  Deployment shop;
  shop.sql(kFilmTables);
  const os::Finished django =
      os::run_program({.arguments = {"/usr/bin/python3", "-B", FRESHET_SOURCE_DIR "/tests/cli/django_keys.py"},
                       .environment = {{"REDIS_URL", shop.redis_url}}},
                      kPatience);
  ASSERT_EQ(django.status, 0) << django.err;
  shop.put({"celery-task-meta-0b1e0a52-6f0c-4f6e-9d53-5a1d4c7e2b90"});
  shop.cache().call({"SADD", "_kombu.binding.celery", "x"});
  const Keys before = shop.keys();

  const Drafted drafted = draft(shop);
  EXPECT_THAT(drafted.keys, UnorderedElementsAre("shop:1:film:{id}", "shop:1:film:{id}:actors", ":1:film_page:{id}",
                                                 ":1:category:{id}:page:{*}"));
  EXPECT_THAT(drafted.text, AllOf(HasSubstr("# key = \"shop:1:film:{id}:lock\""), HasSubstr("Django's sessions"),
                                  HasSubstr("cache_page"), HasSubstr("celery-*"), Not(HasSubstr("a cached")),
                                  Not(HasSubstr("0b1e0a52")), Not(HasSubstr(django.out.substr(0, 8)))));
  EXPECT_EQ(shop.keys(), before);

  shop.succeed({"setup"});
  EXPECT_THAT(shop.succeed({"check"}), HasSubstr("0 problems, 0 warnings."));
  shop.start({"--keep-existing"});
  shop.sync();
  shop.sql(
      "update shop_film set title = '' where id = 1; update shop_actor set name = ''; delete from shop_category where "
      "id = 3");
  shop.sync();
  EXPECT_THAT(shop.missing(before),
              UnorderedElementsAre("shop:1:film:1", ":1:film_page:1", "shop:1:film:1:actors", ":1:category:2:page:2",
                                   "shop:1:film:2:actors", "shop:1:film:3:actors", ":1:category:3:page:2"));
}

TEST(InitFromKeys, ReadsOtherFrameworksKeysAndLeavesDoubtfulOnesAlone) {
  Deployment shop;
  shop.sql(kFilmTables);
  const std::string rails = "\x04\bo: ActiveSupport::Cache::Entry One";
  const std::string php = R"(a:2:{i:0;s:4:"Anna";i:1;s:3:"Two";})";
  cache_only(shop, {{"site:films/1-20240101120000000000", rails},
                    {"site:views/films/_film:5d41402abc4b2a76b9719d911017c592/films/1", rails},
                    {"laravel_database_laravel_cache:user:1", php},
                    {"shop-database-shop-cache-film.2", php},
                    {"filmById::3", "\xac\xed\x00\x05 Three"s},
                    {"film:1", R"({"title": "One", "id": 1})"},
                    {"actor:1", R"({"id": "1", "name": "Ada"})"},
                    {"film:slug:the-first-1", "One"},
                    {"user:bob@example.com", "Robert"},
                    {"stock:1:2", R"({"store_id": 1, "film_id": 2, "copies": "5"})"},
                    {"{category:1}:json", "Drama"}});
  Drafted drafted = draft(shop);
  EXPECT_THAT(drafted.keys, UnorderedElementsAre("site:films/{id}-{*}", "laravel_database_laravel_cache:user:{id}",
                                                 "shop-database-shop-cache-film.{id}", "filmById::{id}", "film:{id}",
                                                 "actor:{id}", "film:slug:{slug}", "user:{email}",
                                                 "stock:{store_id}:{film_id}", "{{category:{id}}}:json"));
  EXPECT_THAT(drafted.text, HasSubstr(R"(# load = "select \"title\", id from shop_film)"));
  EXPECT_THAT(drafted.text, Not(HasSubstr("bob")));
  shop.succeed({"setup"});
  EXPECT_THAT(shop.succeed({"check"}), HasSubstr("0 problems"));

  cache_only(shop, {{"actor:1", "Ada"},
                    {"users:1", "f3a9c1d07be2"},
                    {"users:1:balance", "12.50"},
                    {"stock:1:2", R"({"store_id": 1})"},
                    {"categories:1:1700000001", "Drama"},
                    {"categories:2:1700000002", "Comedy"},
                    {"session:1", "text"},
                    {"film:1", "17"},
                    {"category:70", "text"},
                    {"films:page:2", "text"},
                    {"likes:film:1", "text"},
                    {"film_notes:1", "text"},
                    {"user:ann@example.com", "Anna"},
                    {"user:ann@example.com:cart", "text"},
                    {"user:1:token:sesame", "text"},
                    {"actor:1:sesame", "text"},
                    {"reset:sesame", "text"},
                    {"sesame", "text"},
                    {"odd\n\xff:sesame:film:1", "text"}});
  shop.cache().call({"SADD", "film:1:actors", "1"});
  drafted = draft(shop);
  EXPECT_THAT(drafted.keys, ElementsAre("actor:{id}"));
  for (const char* reason :
       {"often hold sessions", "may be counters", "Too few of these keys name a row",
        "Nothing in these keys names a row", "\"likes:\" may be", "\"notes\" is no table's",
        "also delete 2 sampled keys", "may be the only copy", "so they may be no copies", "ends in anything at all"})
    EXPECT_THAT(drafted.text, HasSubstr(reason));
  EXPECT_THAT(drafted.text, AllOf(Not(HasSubstr("sesame")), Not(HasSubstr("ann"))));

  shop.cache().call({"ACL", "SETUSER", "default", "-getrange"});
  EXPECT_THAT(draft(shop).text, HasSubstr("None of their values could be read"));
  shop.cache().call({"ACL", "SETUSER", "default", "+getrange"});

  cache_only(shop, {{"sessions:1", "text"}});
  EXPECT_THAT(draft(shop).keys, AllOf(testing::Contains("users:{id}"), Not(testing::Contains("sessions:{id}"))));

  cache_only(shop, {});
  const os::Finished empty = shop.freshet({"init", "--source", shop.source_url, "--redis", shop.redis_url});
  EXPECT_THAT(empty.err, HasSubstr("has no keys"));
  const net::ReservedPort closed;
  const os::Finished unreachable = shop.freshet(
      {"init", "--source", shop.source_url, "--redis", "redis://127.0.0.1:" + std::to_string(closed.number())});
  EXPECT_THAT(unreachable.err, HasSubstr("cannot be reached"));
  EXPECT_EQ(std::pair(empty.status, unreachable.status), std::pair(0, 0));
  EXPECT_THAT(empty.out, HasSubstr("\nkey = \"sessions:{id}\""));
  EXPECT_THAT(unreachable.out, AllOf(HasSubstr("\n# key = \"sessions:{id}\""), Not(HasSubstr("\nkey = "))));
}

TEST(InitFromKeys, FindsUniqueColumnsAndForeignKeysOnMariaDb) {
  MysqlDeployment shop(Engine::mariadb);
  shop.sql(kFilmTables);
  cache_only(shop, {{"film_actors:2", "Ada"}, {"film:second", "Two"}, {"user:BOB@example.com", "Robert"}});
  const Drafted drafted = draft(shop);
  EXPECT_THAT(drafted.keys, UnorderedElementsAre("film_actors:{id}", "film:{slug}"));
  EXPECT_THAT(drafted.text, HasSubstr("join `shop_actor` b on j.actor_id = b.id"));
  shop.succeed({"setup"});
  EXPECT_THAT(shop.succeed({"check"}), HasSubstr("0 problems"));
}

}  // namespace
}  // namespace freshet::support
