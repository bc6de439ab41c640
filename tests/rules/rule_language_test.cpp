#include "model/guard.h"
#include "support/labels.h"
#include "support/shop.h"

namespace freshet::support {
namespace {

LABEL_FILE({quick});

const std::string kTags =
    "create table tag (id int primary key, name text); insert into tag values (1, 'x'), (2, 'y');"
    "create table item_tag (item_id int, tag_id int, primary key (item_id, tag_id));"
    "insert into item_tag values (1, 1), (2, 1), (9, 2);";
const std::string kTaggedRule =
    rule("page:{item_id}", "'item_tag', { table = 'tag', via = 'select item_id from item_tag where tag_id = :id' }");
const Keys kPages{"page:1", "page:2", "page:9"};

TEST(RuleLanguage, DropsTheGuardWithTheKey) {
  Shop shop;
  shop.follow(kShopRules);
  const Keys guards{model::guard_key("item:1"), model::guard_key("item:2"), model::guard_key("other:1")};
  EXPECT_THAT(shop.gone_after("delete from item where id = 1", guards), ElementsAre(guards[0]));
  EXPECT_THAT(shop.gone_after("truncate item", guards), ElementsAre(guards[0], guards[1]));
}

TEST(RuleLanguage, ColumnsSkipOtherUpdatesButNotInsertsDeletesOrANewKey) {
  Shop shop;
  shop.follow(rule("item:{id}", "{ table = 'item', columns = ['qty'] }"));
  const Keys keys{"item:1", "item:2", "item:3"};
  EXPECT_THAT(shop.gone_after("update item set sku = 'q', qty = qty", keys), IsEmpty());
  EXPECT_THAT(shop.gone_after("update item set qty = null where id = 1", keys), ElementsAre("item:1"));
  EXPECT_THAT(shop.gone_after("update item set id = 3 where id = 2", keys), ElementsAre("item:2", "item:3"));
  EXPECT_THAT(shop.gone_after("delete from item where id = 1; insert into item values (2, 'b')", keys),
              ElementsAre("item:1", "item:2"));
}

TEST(RuleLanguage, ANullGivesNoKey) {
  Shop shop;
  shop.follow(rule("qty:{qty}", "'item'"));
  EXPECT_THAT(shop.gone_after("update item set qty = null where id = 1", {"qty:10", "qty:20", "qty:", "qty:NULL"}),
              ElementsAre("qty:10"));
}

TEST(RuleLanguage, ARolledBackChangeDropsNothing) {
  Shop shop;
  shop.follow(kShopRules);
  EXPECT_THAT(shop.gone_after(
                  "begin; update item set qty = 0 where id = 1; savepoint s; delete from item; rollback to s; commit;"
                  "begin; truncate other; rollback",
                  kShopKeys),
              ElementsAre("item:1"));
}

TEST(RuleLanguage, APreparedTransactionCountsWhenItCommits) {
  Shop shop({.postgres = {.settings = {"max_prepared_transactions=2"}}});
  shop.follow(kShopRules);
  EXPECT_THAT(shop.gone_after("begin; update item set qty = 0 where id = 1; prepare transaction 'p'", kShopKeys),
              IsEmpty());
  EXPECT_THAT(shop.gone_after("commit prepared 'p'", kShopKeys), ElementsAre("item:1"));
}

TEST(RuleLanguage, SyncCoversACommitThatIsNotYetFlushed) {
  Shop shop({.postgres = {.settings = {"synchronous_commit=off", "wal_writer_delay=10s"}}});
  shop.follow(kShopRules);
  shop.expect_exact_following();
}

TEST(RuleLanguage, ViaFindsKeysThroughALinkTable) {
  Shop shop;
  shop.sql(kTags);
  shop.follow(kTaggedRule);
  EXPECT_THAT(shop.gone_after("update tag set name = 'n' where id = 1", kPages), ElementsAre("page:1", "page:2"));
  EXPECT_THAT(shop.gone_after("update tag set name = 'm' where id = 2; delete from item_tag where tag_id = 2", kPages),
              ElementsAre("page:9"));
}

TEST(RuleLanguage, ViaAnswersForThousandsOfRows) {
  Shop shop;
  shop.follow(rule("twice:{n}:{sku}", "{ table = 'item', via = 'select 2 * :id as n -- a comment' }"));
  EXPECT_THAT(shop.gone_after("insert into item select g, 's' || g from generate_series(10, 3500) g",
                              {"twice:20:s10", "twice:7000:s3500", "twice:20:s11", "twice:2:a"}),
              ElementsAre("twice:20:s10", "twice:7000:s3500"));
}

TEST(RuleLanguage, AViaThatFailsSweepsItsRuleAndRecovers) {
  Shop shop;
  shop.sql(kTags);
  shop.follow(kTaggedRule);
  const auto migration = shop.connect();
  migration->execute("begin; lock table item_tag");
  EXPECT_EQ(shop.gone_after("update tag set name = 'n' where id = 2", kPages), kPages);
  EXPECT_THAT(shop.follower().log(), HasSubstr("its `via` query failed: canceling statement due to lock timeout"));
  migration->execute("rollback");
  EXPECT_TRUE(
      eventually([&] { return shop.gone_after("update tag set name = 'm' where id = 2", kPages) == Keys{"page:9"}; }));
}

TEST(RuleLanguage, AViaThatIsLockedOutAtTheStartNeitherStopsTheFollowerNorWidensItsRule) {
  Shop shop;
  shop.sql("create table maker (id text primary key)");
  shop.follow(rule("item:{id}", "{ table = 'maker', via = 'select id from item where sku = :id' }"));
  shop.stop();
  shop.put(kShopKeys);
  const auto migration = shop.connect();
  migration->execute("begin; lock table item");
  shop.start();
  shop.sync();
  EXPECT_THAT(shop.missing(kShopKeys), IsEmpty());
  EXPECT_THAT(shop.gone_after("insert into maker values ('a')", kShopKeys), ElementsAre("item:1", "item:2", "item:9"));
  EXPECT_THAT(shop.freshet({"check"}).err, HasSubstr("another transaction has locked"));
}

TEST(RuleLanguage, AViaThatRowSecurityWouldFilterSweepsInstead) {
  Shop shop({.superuser = false});
  shop.sql(kTags);
  shop.follow(kTaggedRule);
  shop.gone_after("alter table item_tag enable row level security, force row level security", {});
  EXPECT_EQ(shop.gone_after("update tag set name = 'n' where id = 2", kPages), kPages);
}

TEST(RuleLanguage, AWildcardSweepsOnlyWhatTheKnownValuesAllow) {
  Shop shop;
  shop.follow(rule("list:{id}:page:{*}", "'item'") + rule("{*}/sku/{sku}", "'item'"));
  EXPECT_THAT(
      shop.gone_after("update item set qty = 0 where id = 1",
                      {"list:1:page:1", "list:1:page:", "list:11:page:1", "list:1:top", "v2/sku/a", "v2/sku/ab"}),
      ElementsAre("list:1:page:1", "list:1:page:", "v2/sku/a"));
}

TEST(RuleLanguage, GlobCharactersAndBracesAreLiteral) {
  Shop shop;
  shop.sql("update item set sku = '*' where id = 1");
  shop.follow(rule("[a-z]?\\{{{sku}}}.{*}", "'item'"));
  EXPECT_THAT(shop.gone_after("update item set qty = 0 where id = 1",
                              {"[a-z]?\\{*}.1", "[a-z]?\\{b}.1", "ab{*}.1", "[a-z]?\\{*}x1"}),
              ElementsAre("[a-z]?\\{*}.1"));
}

TEST(RuleLanguage, KeysAreBytesAndStayInTheirDatabase) {
  using namespace std::string_literals;
  Shop shop({.redis_database = 5});
  redis::Connection first(redis::Endpoint::parse(shop.redis.url(0)));
  shop.follow("[[cache]]\nkey = \"\\u0000\\r\\n:{id}:{*}\"\non = ['item']\n");
  const Keys keys{"\0\r\n:1:\xff\0"s, "\0\r\n:2:x"s};
  first.call({"SET", keys[0], "elsewhere"});
  EXPECT_THAT(shop.gone_after("delete from item where id = 1", keys), ElementsAre(keys[0]));
  EXPECT_EQ(first.call({"DBSIZE"}).integer, 1);
}

TEST(RuleLanguage, ARuleThatMatchesEverythingSparesFreshetsOwnKeys) {
  Shop shop;
  shop.follow(rule("{sku}", "'item'"));
  const std::uint64_t term = shop.watermark().term;
  EXPECT_THAT(
      shop.gone_after("insert into item values (3, 'freshet:freshet:watermark'); truncate item", {"a", "freshet:x"}),
      ElementsAre("a"));
  EXPECT_EQ(shop.watermark().term, term);
}

TEST(RuleLanguage, OddNamesWork) {
  Shop shop;
  shop.sql(R"(create schema "My ""Shop"""; create table "My ""Shop"""."Order Items" ("Line No" int, "select" text);
              create table "user" (id int primary key))");
  shop.source_settings = "name = 'order'";
  shop.follow(rule("line:{Line No}", R"('My "Shop".Order Items')") + rule("user:{id}", "'USER'") +
              rule("up:{S}", R"({ table = '"My ""Shop"""."Order Items"', via = 'select upper(:"select") as "S"' })"));
  EXPECT_THAT(
      shop.gone_after(R"(insert into "My ""Shop"""."Order Items" values (1, 'a'); insert into "user" values (1))",
                      {"line:1", "line:2", "user:1", "up:A", "up:B"}),
      ElementsAre("line:1", "user:1", "up:A"));
}

TEST(RuleLanguage, DeleteAgainRemovesALateFill) {
  Shop shop;
  shop.follow(rule("item:{id}", "'item'", "delete_again = '3s'") +
              rule("list:{id}:{*}", "'item'", "delete_again = '3s'"));
  const Keys keys{"item:1", "list:1:a", "item:2", "list:2:a"};
  shop.gone_after("update item set qty = 0 where id = 1", {});
  shop.put(keys);
  EXPECT_TRUE(eventually([&] { return shop.missing(keys) == Keys{"item:1", "list:1:a"}; }));
}

TEST(RuleLanguage, DeleteAgainOutlivesTheFollower) {
  Shop shop;
  shop.follow(rule("item:{id}", "'item'", "delete_again = '1h'"));
  shop.gone_after("update item set qty = 0 where id = 1", {});
  shop.follower().kill();
  shop.put({"item:1", "item:2"});
  shop.configure(rule("item:{id}", "'item'", "delete_again = '3s'"));
  shop.start();
  shop.sync();
  EXPECT_THAT(shop.keys(), ElementsAre("item:2"));
  shop.put({"item:1"});
  EXPECT_TRUE(eventually([&] { return shop.keys() == Keys{"item:2"}; }));
}

}  // namespace
}  // namespace freshet::support
