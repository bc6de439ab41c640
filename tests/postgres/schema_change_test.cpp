#include "postgres/client/syntax.h"
#include "support/labels.h"
#include "support/shop.h"

namespace freshet::support {
namespace {

const std::string kPartitioned =
    "drop table item; create table item (id int primary key, sku text, qty int) partition by range (id);"
    "create table item_low partition of item for values from (0) to (5);"
    "create table item_high partition of item for values from (5) to (100);"
    "insert into item values (1, 'a', 10), (2, 'b', 20), (9, 'z', 90);";
const std::string kPartitionedWithoutKey = kPartitioned + "alter table item drop constraint item_pkey;";
const std::string kSpareTable = "create table spare (like item including all); insert into spare values (200, 'n', 1);";
const std::string kCopyOfItem = "create table next (like item including all); insert into next select * from item;";

struct Migration {
  std::string name;
  std::string before;
  Keys statements;  ///< Each is a transaction.
};

/// Whether the role is a superuser, so that there is a DDL trigger, and whether the follower runs meanwhile.
using Circumstances = std::tuple<Migration, bool, bool>;

std::string name_of_migration(const testing::TestParamInfo<Circumstances>& test) {
  const auto& [migration, trigger, running] = test.param;
  return migration.name + (trigger ? "_with_trigger" : "_without_trigger") + (running ? "_running" : "_stopped");
}

Keys gone_after_migration(Shop& shop, const Circumstances& circumstances) {
  const auto& [migration, trigger, running] = circumstances;
  if (!migration.before.empty()) shop.sql(migration.before);
  shop.follow(kShopRules);
  if (!running) shop.stop();
  shop.put(kShopKeys);
  for (const std::string& statement : migration.statements) shop.sql(statement);
  if (!running) shop.start();
  shop.sync();
  return shop.missing(kShopKeys);
}

class UnloggedChange : public testing::TestWithParam<Circumstances> {};

// Each run plays half of the ways.
LABEL_SUITE({tsan, no_asan}, /*trigger=*/true, /*running=*/false);
LABEL_SUITE({tsan, no_asan}, /*trigger=*/false, /*running=*/true);
TEST_P(UnloggedChange, PurgesOnlyItsRuleAndIsFollowedAfterwards) {
  Shop shop({.superuser = std::get<1>(GetParam())});
  EXPECT_THAT(gone_after_migration(shop, GetParam()), ElementsAre("item:1", "item:2", "item:9"));
  shop.expect_exact_following();
}

const std::vector<Migration> kUnloggedChanges{
    {"AddColumn", "", {"alter table item add note text default 'x'"}},
    {"DropColumn", "", {"alter table item drop sku"}},
    {"SwapColumns",
     "",
     {"alter table item rename id to x; alter table item rename qty to id; alter table item rename x to qty"
      "; update item set id = qty"}},
    {"RewriteToTheSameType", "", {"alter table item alter qty type int using qty + 1"}},
    {"SwapTables", kCopyOfItem, {"alter table item rename to old; alter table next rename to item"}},
    {"SwapTablesAndBack",
     kCopyOfItem,
     {"alter table item rename to old; alter table next rename to item",
      "alter table item rename to next; alter table old rename to item"}},
    {"SwapSchemas",
     "create schema green; create table green.item (like item including all); insert into green.item table item",
     {"create schema blue; alter table item set schema blue; alter table green.item set schema public"}},
    {"RecreateWithoutAKey", "", {"create table next as table item; drop table item; alter table next rename to item"}},
    {"RenameAnEnumLabel",
     "create type size as enum ('s', 'm'); create domain sizes as size[]; alter table item add fits sizes",
     {"alter type size rename value 's' to 'small'"}},
    {"GrowAComposite",
     "create type crate as (w int); alter table item add packed crate",
     {"alter type crate add attribute h int"}},
    {"AddAChild", kSpareTable, {"alter table spare inherit item"}},
    {"RemoveAChild", kSpareTable + "alter table spare inherit item", {"alter table spare no inherit item"}},
    {"AttachAPartition",
     kPartitioned + kSpareTable,
     {"alter table item attach partition spare for values from (200) to (300)"}},
    {"AttachAPartitionWithoutAKey",
     kPartitionedWithoutKey + kSpareTable,
     {"alter table item attach partition spare for values from (200) to (300)"}},
    {"DetachConcurrently", kPartitioned, {"alter table item detach partition item_high concurrently"}},
    {"DetachAndAttachAgain",
     kPartitioned,
     {"alter table item detach partition item_high", "update item_high set qty = 0",
      "alter table item attach partition item_high for values from (5) to (100)"}},
    {"DropAPartition", kPartitioned, {"drop table item_high"}},
    {"FillAndDropANewPartition",
     kPartitioned,
     {"create table brief partition of item for values from (200) to (300); insert into item values (200, 'n', 1)",
      "drop table brief"}},
    {"LeaveAndRejoinThePublication",
     "",
     {"alter publication freshet drop table item; update item set qty = 0; alter publication freshet add table item"}},
    {"FilterThePublication", "", {"alter publication freshet set table item where (id > 5), other"}},
};

INSTANTIATE_TEST_SUITE_P(Migrations, UnloggedChange,
                         testing::Combine(testing::ValuesIn(kUnloggedChanges), testing::Bool(), testing::Bool()),
                         name_of_migration);

class HarmlessChange : public testing::TestWithParam<Circumstances> {};

LABEL_SUITE({tsan, no_asan}, /*trigger=*/false, /*running=*/true);
TEST_P(HarmlessChange, PurgesNothing) {
  Shop shop({.superuser = std::get<1>(GetParam())});
  EXPECT_THAT(gone_after_migration(shop, GetParam()), IsEmpty());
  shop.expect_exact_following();
}

const std::vector<Migration> kHarmlessChanges{
    {"Maintenance",
     "",
     {"vacuum full item", "vacuum (freeze, analyze)", "cluster item using item_pkey", "reindex table item"}},
    {"IndexesAndConstraints",
     "",
     {"create index concurrently on item (sku)", "alter table item add check (qty >= 0)",
      "comment on table item is 'x'", "grant select on item to public", "alter table item set (fillfactor = 80)",
      "alter table item replica identity full"}},
    {"OtherTables",
     "",
     {"create table log (line text); insert into log values ('x')", "alter table log add at date", "truncate log",
      "drop table log", "create temp table item_scratch (id int)", "create view items as table item"}},
    {"AnEmptyPartition", kPartitioned, {"create table item_next partition of item for values from (100) to (200)"}},
    {"AnEmptyPartitionWithoutAKey",
     kPartitionedWithoutKey,
     {"create table item_next partition of item for values from (100) to (200)"}},
};

INSTANTIATE_TEST_SUITE_P(Migrations, HarmlessChange,
                         testing::Combine(testing::ValuesIn(kHarmlessChanges), testing::Bool(), testing::Values(true)),
                         name_of_migration);

LABEL_SUITE({tsan});
TEST(SchemaChange, APartitionThatCameAndWentUnwrittenIsPurgedThanksToTheTrigger) {
  Shop shop;
  const Migration visit{"",
                        kPartitioned + kSpareTable,
                        {"alter table item attach partition spare for values from (200) to (300)",
                         "alter table item detach partition spare"}};
  EXPECT_THAT(gone_after_migration(shop, {visit, true, false}), ElementsAre("item:1", "item:2", "item:9"));
}

TEST(SchemaChange, ASchemaThatWasSwappedAndSwappedBackIsPurgedThanksToTheTrigger) {
  Shop shop;
  const std::string swap =
      "alter schema public rename to x; alter schema green rename to public; alter schema x rename to green";
  EXPECT_THAT(gone_after_migration(shop, {{"", "create schema green", {swap, swap}}, true, false}),
              testing::Contains("item:1"));
}

TEST(SchemaChange, DdlBehindTheTriggersBackIsFoundBeforeTheWatermarkPassesIt) {
  Shop shop;
  shop.follow(kShopRules);
  shop.put(kShopKeys);
  shop.sql("alter event trigger freshet_ddl_end disable");
  shop.sql("alter table item alter qty type int using qty + 1; alter event trigger freshet_ddl_end enable always");
  const model::Offset changed = postgres::parse_lsn(shop.value("select pg_current_wal_flush_lsn()"));
  ASSERT_TRUE(eventually([&] { return shop.watermark().swept >= changed; }));
  EXPECT_THAT(shop.missing(kShopKeys), ElementsAre("item:1", "item:2", "item:9"));
}

TEST(SchemaChange, ARestoreOverTheDatabaseSucceedsAndPurges) {
  Shop shop;
  shop.sql("insert into item select g, 's' from generate_series(10, 200000) g");
  shop.follow(kShopRules);
  const auto run = [&](const std::string& program, Keys arguments) {
    arguments.insert(arguments.begin(), {shop.postgres.program(program), "-d", shop.source_url});
    const os::Finished finished = os::run_program({.arguments = arguments, .directory = shop.directory()}, kPatience);
    EXPECT_EQ(finished.status, 0) << finished.err;
  };
  run("pg_dump", {"-Fc", "-f", "dump"});
  shop.put(kShopKeys);
  run("pg_restore", {"--clean", "--if-exists", "dump"});
  shop.sync();
  EXPECT_THAT(shop.missing(kShopKeys), ElementsAre("item:1", "item:2", "item:9", "other:1"));
  EXPECT_EQ(shop.identity_of("item"), "d");
  EXPECT_TRUE(
      eventually([&] { return shop.gone_after("update item set qty = 0 where id = 1", kShopKeys) == Keys{"item:1"}; }));
}

TEST(SchemaChange, ANewKeyTypePurgesKeysOfTheOldSpelling) {
  Shop shop;
  shop.sql("alter table item alter id type text");
  shop.follow(rule("item:{id}", "'item'"));
  EXPECT_THAT(
      shop.gone_after("alter table item alter id type int using length(id) * qty", {"item:abc", "item:10", "x"}),
      ElementsAre("item:abc", "item:10"));
  EXPECT_THAT(shop.gone_after("truncate item", {"item:abc", "item:10"}), ElementsAre("item:10"));
}

TEST(SchemaChange, ADroppedTableDoesNotWidenItsRuleOrStopOthers) {
  Shop shop;
  shop.follow(kShopRules);
  EXPECT_THAT(shop.gone_after("drop table item", kShopKeys), ElementsAre("item:1", "item:2", "item:9"));
  EXPECT_THAT(shop.follower().log(), HasSubstr("the table \"item\" is gone"));
  EXPECT_EQ(shop.watermark().sweeping.size(), 1);
  EXPECT_THAT(shop.gone_after("update other set qty = 0", kShopKeys), ElementsAre("other:1"));
}

TEST(SchemaChange, ARenamedKeyColumnSweepsItsRuleOnEachChange) {
  Shop shop;
  shop.follow(kShopRules);
  shop.gone_after("alter table item rename id to number", {});
  EXPECT_THAT(shop.gone_after("update item set qty = 0 where number = 1", kShopKeys),
              ElementsAre("item:1", "item:2", "item:9"));
  EXPECT_THAT(shop.follower().log(), HasSubstr("the log lacks a value of \"id\" in \"public.item\""));
}

TEST(SchemaChange, AViewInPlaceOfTheTableIsSweptUntilItIsMended) {
  Shop shop;
  shop.follow(kShopRules);
  shop.gone_after(
      "alter publication freshet drop table item; alter table item rename to stock; create view item as table stock",
      {});
  EXPECT_THAT(shop.follower().log(), HasSubstr("public.item is a view"));
  EXPECT_THAT(shop.freshet({"status"}).out, HasSubstr("problem: the table \"item\" is not followed"));
  EXPECT_THAT(shop.gone_after("update stock set qty = 0", kShopKeys), ElementsAre("item:1", "item:2", "item:9"));
  shop.gone_after("drop view item; alter table stock rename to item", {});
  shop.expect_exact_following();
}

TEST(SchemaChange, ATableThatTheRoleCannotPublishIsSweptUntilSetupIsRun) {
  Shop shop({.superuser = false});
  shop.follow(kShopRules);
  shop.admin(
      "drop table item; create table item (id int primary key, qty int); insert into item values (1, 1), (2, 2);"
      "grant all on item to app");
  EXPECT_TRUE(shop.follower().logs("could not publish public.item"));
  EXPECT_THAT(shop.gone_after("update item set qty = 0 where id = 1", kShopKeys),
              ElementsAre("item:1", "item:2", "item:9"));
  shop.admin("alter table item owner to app");
  shop.succeed({"setup"});
  shop.expect_exact_following();
}

TEST(SchemaChange, SetupPlansAgainIfAnotherPublishesATableFirst) {
  Shop shop;
  shop.follow(kShopRules);
  shop.stop();
  shop.sql("alter publication freshet drop table item");
  shop.sql("begin; alter publication freshet add table item");
  Background setup({"setup"}, shop.directory());
  ASSERT_TRUE(setup.logs("waiting for a lock"));
  shop.sql("commit");
  EXPECT_EQ(setup.process().wait(kPatience), 0) << setup.log();
  shop.start();
  shop.expect_exact_following();
}

TEST(SchemaChange, OneThatNoTriggerAnnouncesIsFoundWithoutASync) {
  Shop shop;
  shop.follow(kShopRules);
  for (const std::string name : {"code", "label"}) {
    shop.put(kShopKeys);
    shop.sql("update pg_attribute set attname = '" + name + "' where attrelid = 'item'::regclass and attnum = 2");
    EXPECT_TRUE(eventually([&] { return shop.missing(kShopKeys) == Keys{"item:1", "item:2", "item:9"}; }));
    shop.expect_exact_following();
    // The next look has to do without the connection of the last.
    shop.admin(
        "select pg_terminate_backend(pid, 60000) from (select pid from pg_stat_activity"
        " where application_name = 'freshet' and query like '-- Everything%' order by backend_start desc limit 1) "
        "look");
  }
}

TEST(SchemaChange, AWriteThatStraddlesRepublishingIsNotMissed) {
  Shop shop;
  shop.follow(kShopRules);
  shop.stop();
  shop.sql("alter publication freshet drop table item");
  const auto writer = shop.connect();
  writer->execute("begin; update item set qty = 0 where id = 1");
  shop.start();
  shop.sync();
  shop.put({"item:1"});
  writer->execute("commit");
  shop.sync();
  EXPECT_THAT(shop.keys(), IsEmpty());
}

}  // namespace
}  // namespace freshet::support
