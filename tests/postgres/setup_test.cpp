#include <fmt/core.h>

#include "os/files.h"
#include "support/labels.h"
#include "support/shop.h"

namespace freshet::support {
namespace {

const std::string kWrites = "update item set qty = 0; delete from item where id = 9";
const std::string kFreshetObjects =
    "select (select count(*) from pg_replication_slots) + (select count(*) from pg_publication)"
    " + (select count(*) from pg_event_trigger) + (select count(*) from pg_namespace where nspname like 'freshet%')";

os::Finished run_script(Shop& shop, const std::string& script, const std::string& url) {
  os::write_file(shop.directory() / "setup.sql", script);
  return os::run_program(
      {.arguments = {shop.postgres.program("psql"), "-Xq", url, "-f", shop.directory() / "setup.sql"}}, kPatience);
}

LABEL_SUITE({tsan});
TEST(Setup, ChangesIdentityOnlyWhereARuleNeedsItAndCanBeRepeated) {
  Shop shop;
  shop.configure(kShopRules + rule("sku:{sku}", "'item'"));
  EXPECT_THAT(shop.succeed({"setup"}),
              HasSubstr("set REPLICA IDENTITY FULL on public.item, because rules need the old values of \"sku\""));
  EXPECT_EQ(shop.identity_of("item"), "f");
  EXPECT_EQ(shop.identity_of("other"), "d");
  EXPECT_THAT(shop.succeed({"setup"}), Not(HasSubstr("done:")));
  EXPECT_THAT(shop.succeed({"setup", "--print"}), HasSubstr("nothing to do"));

  shop.configure(rule("item:{id}", "'item'"));
  EXPECT_THAT(shop.succeed({"setup"}), HasSubstr("stop publishing public.other"));
  EXPECT_EQ(shop.identity_of("item"), "d");
}

struct TableForm {
  std::string name;
  std::string change;
  std::string identity;  ///< What setup should leave.
};

class AnyTable : public testing::TestWithParam<TableForm> {};

LABEL_SUITE({tsan});
TEST_P(AnyTable, StaysWritableIsFollowedAndIsPutBack) {
  Shop shop({.superuser = false});
  shop.sql(GetParam().change);
  const std::string original = shop.identity_of("item");
  shop.follow(kShopRules);
  EXPECT_EQ(shop.identity_of("item"), GetParam().identity);
  shop.expect_exact_following();
  EXPECT_THAT(shop.gone_after("delete from item where id = 9", kShopKeys), ElementsAre("item:9"));
  shop.stop();
  shop.succeed({"teardown"});
  EXPECT_EQ(shop.identity_of("item"), original);
  EXPECT_EQ(shop.value(kFreshetObjects), "0");
  EXPECT_NO_THROW(shop.sql(kWrites));
}

INSTANTIATE_TEST_SUITE_P(
    Identities, AnyTable,
    testing::Values(
        TableForm{"NoKey", "alter table item drop constraint item_pkey", "f"},
        TableForm{"DeferrableKey", "alter table item drop constraint item_pkey, add primary key (id) deferrable", "f"},
        TableForm{"Nothing", "alter table item replica identity nothing", "f"},
        TableForm{"Full", "alter table item replica identity full", "f"},
        TableForm{"IndexThatServes",
                  "create unique index i on item (sku, id); alter table item replica identity using index i", "i"},
        TableForm{"IndexThatOnlyIncludes",
                  "create unique index \"I x\" on item (sku) include (id); alter table item replica identity using "
                  "index \"I x\"",
                  "f"},
        TableForm{"StoredGeneratedColumn",
                  "alter table item drop constraint item_pkey, add twice int generated always as (2 * qty) stored",
                  "f"},
        TableForm{"Children",
                  "create table heir () inherits (item); delete from item; insert into heir values (2, 'b'), (9, 'z')",
                  "d"}),
    [](const auto& test) { return test.param.name; });

TEST(Setup, AvoidsFullWhereAnotherPublicationWouldThenBreakWrites) {
  Shop shop;
  shop.sql("create publication theirs for table item (id, qty)");
  shop.follow(rule("sku:{sku}", "'item'"));
  EXPECT_EQ(shop.identity_of("item"), "d");
  EXPECT_THAT(shop.gone_after("update item set sku = 'n' where id = 1", {"sku:a", "item:1"}), ElementsAre("sku:a"));
  EXPECT_THAT(shop.succeed({"check"}), HasSubstr("another publication has a column list"));
}

TEST(Setup, RefusesATableThatNoIdentityMakesSafe) {
  Shop shop;
  shop.sql("alter table item drop constraint item_pkey");
  shop.sql(shop.has_virtual_columns() ? "alter table item add twice int generated always as (2 * qty)"
                                      : "create publication theirs for table item (id)");
  shop.configure(kShopRules);
  const os::Finished setup = shop.freshet({"setup"});
  EXPECT_EQ(setup.status, 1);
  EXPECT_THAT(setup.err, AllOf(HasSubstr("public.item cannot be published"), HasSubstr("Give it a primary key")));
  EXPECT_EQ(shop.value("select count(*) from pg_publication where pubname = 'freshet'"), "0");
}

TEST(Setup, TheTriggerKeepsWritesWorkingThroughMigrationsWithNoFollower) {
  Shop shop;
  shop.sql(
      "create table part (id int primary key) partition by list (id); create table spare (id int not null);"
      "insert into spare values (1); alter table spare replica identity nothing");
  shop.configure(kShopRules + rule("part:{id}", "'part'") + rule("qty:{qty}", "'other'"));
  shop.succeed({"setup"});
  EXPECT_NO_THROW(shop.sql("alter table item drop constraint item_pkey;" + kWrites));
  EXPECT_NO_THROW(shop.sql("alter table item replica identity nothing;" + kWrites));
  EXPECT_NO_THROW(shop.sql("alter table part attach partition spare for values in (1); delete from part"));
  const std::string column =
      std::string(" add twice int generated always as (2 * qty)") + (shop.has_virtual_columns() ? ";" : " stored;");
  EXPECT_NO_THROW(shop.sql("alter table item" + column + kWrites));
  EXPECT_NO_THROW(shop.sql("alter table other" + column + "update other set qty = 1"));
}

TEST(Setup, TheTriggerMindsOtherPublicationsAndNotesWhatItDid) {
  Shop shop;
  shop.sql(
      "create publication theirs for table item (id, qty); create table third (like other including all);"
      "insert into third values (1, 1); create publication more for table third");
  shop.configure(kShopRules + rule("qty:{qty}", "'third'"));
  shop.succeed({"setup"});
  for (const std::string table : {"item", "other"}) {
    shop.sql(fmt::format("alter table {0} drop constraint {0}_pkey; alter table {0} add primary key (id)", table));
  }
  EXPECT_NO_THROW(shop.sql(kWrites));
  EXPECT_NO_THROW(
      shop.sql("alter table third add twice int generated always as (2 * qty) stored; update third set qty = 2"));
  EXPECT_NO_THROW(shop.sql("alter publication theirs add table other (id); update other set qty = 2"));
  shop.sql("alter publication theirs drop table other; alter table other drop constraint other_pkey");
  EXPECT_EQ(shop.identity_of("other"), "f");
  shop.succeed({"teardown"});
  EXPECT_EQ(shop.identity_of("other"), "d");
}

TEST(Setup, TheTriggerMendsATableWhoseIdentityIndexIsDropped) {
  Shop shop;
  shop.sql("create unique index i on item (id, sku); alter table item replica identity using index i");
  shop.configure(kShopRules);
  shop.succeed({"setup"});
  EXPECT_NO_THROW(shop.sql("drop index i;" + kWrites));
}

TEST(Setup, WithoutTheTriggerTheFollowerMendsATableThatLostItsKey) {
  Shop shop({.superuser = false});
  shop.follow(kShopRules);
  shop.gone_after("alter table item drop constraint item_pkey", {});
  shop.expect_exact_following();
}

TEST(Setup, ANewPartitionGetsTheIdentityThatItsRuleNeeds) {
  Shop shop({.superuser = false});
  shop.sql("create table sale (id int primary key, sku text) partition by list (id)");
  shop.follow(rule("sold:{sku}", "'sale'"));
  shop.gone_after("create table sale_1 partition of sale for values in (1); insert into sale values (1, 'a')", {});
  EXPECT_THAT(shop.gone_after("update sale set sku = 'b'", {"sold:a", "sold:b", "sold:c"}),
              ElementsAre("sold:a", "sold:b"));
}

TEST(Setup, WaitsForABusyTableWithoutBlockingItsReaders) {
  Shop shop;
  shop.configure(rule("sku:{sku}", "'item'"));
  const auto writer = shop.connect();
  writer->execute("begin; update item set qty = 0");
  Background setup({"setup"}, shop.directory());
  ASSERT_TRUE(setup.logs("waiting for a lock"));
  EXPECT_EQ(shop.value("select count(*) from item"), "3");
  writer->execute("commit");
  EXPECT_EQ(setup.process().wait(kPatience), 0);
}

TEST(Setup, ThePrintedScriptLetsAnAdministratorDoItForAWeakRole) {
  Shop shop({.superuser = false});
  shop.admin("alter database shop owner to postgres; alter table item owner to postgres; grant all on item to app");
  shop.configure(kShopRules + rule("sku:{sku}", "'item'"));
  const os::Finished refused = shop.freshet({"setup"});
  EXPECT_EQ(refused.status, 1);
  const auto least_privilege =
      AllOf(HasSubstr("`freshet setup --print`"), Not(HasSubstr("GRANT")), Not(HasSubstr("member")));
  EXPECT_THAT(refused.err, AllOf(HasSubstr("ownership of public.item"), least_privilege));

  const std::string script = shop.succeed({"setup", "--print"});
  EXPECT_EQ(shop.value(kFreshetObjects), "0");
  EXPECT_THAT(run_script(shop, script, shop.source_url).err, HasSubstr("permission denied"));
  EXPECT_EQ(shop.value(kFreshetObjects), "0");
  EXPECT_THAT(run_script(shop, script, shop.postgres.url("shop")).err, Not(HasSubstr("ERROR")));

  EXPECT_THAT(shop.succeed({"check"}), AllOf(Not(HasSubstr("DDL trigger")),
                                             HasSubstr("cannot publish a table that is made again"), least_privilege));
  shop.start();
  shop.expect_exact_following();

  shop.admin(
      "drop table item; create table item (id int primary key, sku text not null, qty int);"
      "insert into item values (2, 'b', 20); grant all on item to app");
  EXPECT_THAT(run_script(shop, shop.succeed({"setup", "--print"}), shop.postgres.url("shop")).err,
              Not(HasSubstr("ERROR")));
  shop.expect_exact_following();
  shop.stop();
  const os::Finished teardown = shop.freshet({"teardown"});
  EXPECT_EQ(teardown.status, 1);
  EXPECT_THAT(teardown.err, HasSubstr("Have a superuser run: DROP EVENT TRIGGER"));
  EXPECT_EQ(shop.value("select count(*) from pg_replication_slots"), "0");
}

TEST(Setup, ARoleWithNothingButReplicationCanFollow) {
  Shop shop;
  shop.admin("create role freshet login replication");
  shop.source_url = shop.postgres.url("shop", "freshet");
  shop.configure(kShopRules);
  EXPECT_THAT(run_script(shop, shop.succeed({"setup", "--print"}), shop.postgres.url("shop")).err,
              Not(HasSubstr("ERROR")));
  EXPECT_THAT(shop.succeed({"check"}), Not(HasSubstr("GRANT")));
  shop.start();
  shop.expect_exact_following();
}

TEST(Setup, TheOwnerOfTheTablesNeedsCreateOnlyForTheSetup) {
  Shop shop({.superuser = false});
  shop.admin("alter database shop owner to postgres");
  shop.configure(kShopRules);
  const std::string grant = "GRANT CREATE ON DATABASE shop TO app;";
  EXPECT_THAT(shop.freshet({"setup"}).err, HasSubstr("revoke it after `freshet setup`: " + grant));
  shop.admin(grant);
  shop.succeed({"setup"});
  shop.admin("revoke create on database shop from app");
  shop.start();
  shop.expect_exact_following();
  shop.stop();
  shop.succeed({"teardown"});
  EXPECT_EQ(shop.value(kFreshetObjects), "0");
}

TEST(Setup, WorksWithoutTheRightToWriteLogMessages) {
  Shop shop({.superuser = false});
  shop.admin(
      "do $$ declare f regprocedure; begin for f in select oid from pg_proc where proname = 'pg_logical_emit_message'"
      " loop execute format('revoke all on function %s from public', f); end loop; end $$");
  shop.follow(kShopRules);
  shop.expect_exact_following();
  EXPECT_THAT(shop.succeed({"check"}),
              AllOf(HasSubstr("EXECUTE on pg_logical_emit_message"), HasSubstr("there is no DDL trigger")));
}

TEST(Setup, APublicationThatSomeoneElseMadeIsUsedAndKept) {
  Shop shop;
  shop.sql("create publication freshet for all tables");
  shop.follow(kShopRules);
  shop.expect_exact_following();
  EXPECT_THAT(shop.gone_after("create table log as select 1 as n", kShopKeys), IsEmpty());
  shop.stop();
  EXPECT_THAT(shop.succeed({"teardown"}), HasSubstr("kept: the publication"));
  EXPECT_EQ(shop.value(kFreshetObjects), "1");
}

TEST(Teardown, RefusesWhileAFollowerRunsAndThenRemovesEverything) {
  Shop shop;
  shop.follow(kShopRules);
  const os::Finished refused = shop.freshet({"teardown"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("Stop every `freshet run` first"));
  shop.stop();
  shop.sql("drop table other");
  shop.put({"item:1"});
  shop.succeed({"teardown"});
  EXPECT_EQ(shop.value(kFreshetObjects), "0");
  EXPECT_EQ(shop.cache().call({"DBSIZE"}).integer, 1);
  EXPECT_THAT(shop.succeed({"teardown"}), Not(HasSubstr("done:")));
}

TEST(Teardown, LeavesAnotherDatabasesSlotAlone) {
  Shop shop;
  postgres::Connection({.url = shop.postgres.url()})
      .execute("select pg_create_logical_replication_slot('freshet', 'pgoutput')");
  shop.configure(kShopRules);
  for (const char* command : {"teardown", "setup", "run"}) {
    const os::Finished finished = shop.freshet({command});
    EXPECT_EQ(finished.status, 2);
    EXPECT_THAT(finished.err, HasSubstr("Set another `name`"));
  }
  EXPECT_EQ(shop.value(kFreshetObjects), "1");
}

}  // namespace
}  // namespace freshet::support
