#include <fmt/core.h>

#include "support/gateway/http_client.h"
#include "support/labels.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using testing::AllOf;
using testing::ElementsAre;

const std::string kTwoTables =
    "create table part (id int primary key, size int); insert into part values (1, 10), (2, 20)";
const std::string kPartRule =
    "[[cache]]\nname = 'part'\nkey = 'part:{id}'\nload = 'select size from part where id = :id'\n";

std::string degraded(const std::string& name) {
  return fmt::format(R"(freshet_rule_degraded{{rule="{}"}})", name);
}

class BrokenRule : public BrandTest {};

TEST_P(BrokenRule, WhoseLoadLosesAColumnIsNamedOutlastsARestartAndHealsWithTheSchema) {
  const HttpPort http;
  Site site(GetParam());
  BaseDeployment& servers = site.servers();
  site.sql(kTwoTables);
  site.serve(item_rule("item:{id}", "name = 'item'\n" + kLoadName) + kPartRule + http.section());
  EXPECT_EQ(site.client()({"MGET", "item:1", "part:1"}), R"(["tea", "10"])");

  site.change("alter table part rename column size to width; update part set width = 11 where id = 1");
  EXPECT_THAT(servers.problems(), AllOf(HasSubstr("the rule \"part\""), HasSubstr("size")));
  EXPECT_THAT(servers.follower().log(), HasSubstr("the rule \"part\""));
  EXPECT_TRUE(http.reaches(degraded("part"), 1));
  EXPECT_EQ(http.metric(degraded("item")), 0);
  EXPECT_THAT(site.client()({"GET", "part:1"}), HasSubstr("size"));
  EXPECT_EQ(http.metric(R"(freshet_failed_loads_total{rule="part"})"), 1);

  servers.stop();
  site.start_gateway();
  site.change("update item set name = 'new' where id = 1");
  RawClient client = site.client();
  EXPECT_THAT(client.pipeline({{"GET", "item:1"}, {"GET", "part:1"}, {"SET", "part:1:lock", "a"}}),
              ElementsAre(bulk("new"), HasSubstr("size"), "OK"));

  site.change("alter table part rename column width to size");
  EXPECT_TRUE(
      eventually([&] { return client({"GET", "part:1"}) == bulk("11") && site.redis({"EXISTS", "part:1"}) == "1"; }));
  EXPECT_EQ(servers.problems(), "");
}

TEST_P(BrokenRule, WhoseKeyLosesItsColumnIsSweptAndHealsWithTheConfig) {
  Site site(GetParam());
  BaseDeployment& servers = site.servers();
  site.sql(kTwoTables);
  site.serve(item_rule("item:{id}") + rule("part:{id}", "'part'"));
  site.change("alter table part rename column id to number");
  EXPECT_THAT(servers.problems(), HasSubstr("nothing binds {id}"));
  servers.stop();
  site.start_gateway();
  const Keys cached{"item:1", "part:1", "part:2", "part:lock"};
  servers.sync();
  EXPECT_THAT(servers.gone_after("update part set size = 0 where number = 1", cached), ElementsAre("part:1", "part:2"));

  site.configure(item_rule("item:{id}") + rule("part:{number}", "'part'"));
  EXPECT_THAT(servers.follower().reload(), StartsWith("reloaded"));
  servers.sync();
  EXPECT_THAT(servers.gone_after("update part set size = 1 where number = 1", cached), ElementsAre("part:1"));
  EXPECT_EQ(servers.problems(), "");
}

TEST_P(BrokenRule, WhoseWriteLosesAColumnHoldsUpOnlyItsOwnBacklog) {
  const HttpPort http;
  Site site(GetParam());
  site.sql(kTwoTables);
  site.serve(
      item_rule("item:{id}", kLoadName + kUpdateName + kBehind) +
      rule("part:{id}", "'part'", "name = 'part'\nwrite = 'update part set size = :value where id = :id'\n" + kBehind) +
      http.section());
  site.change("alter table part rename column size to width");
  EXPECT_THAT(site.servers().problems(), HasSubstr("`write` of the rule \"part\" does not run"));
  EXPECT_TRUE(site.servers().follower().logs("`write` of the rule \"part\" does not run"));
  EXPECT_TRUE(http.reaches(degraded("part"), 1));

  RawClient client = site.client();
  EXPECT_THAT(client.pipeline({{"SET", "part:1", "1"}, {"SET", "part:2", "2"}, {"SET", "item:1", "goes on"}}),
              testing::Each("OK"));
  EXPECT_TRUE(eventually([&] { return site.sql("select name from item where id = 1") == "goes on"; }));
  site.change("alter table part rename column width to size");
  EXPECT_EQ(client({"FRESHET.FLUSH"}), "OK");
  EXPECT_EQ(site.sql("select size from part order by id"), "1\n2");
  EXPECT_TRUE(http.reaches(degraded("part"), 0));
}

INSTANTIATE_TEST_SUITE_P(On, BrokenRule, testing::Values(Brand::postgres, Brand::mariadb),
                         testing::PrintToStringParamName());

TEST(BrokenRuleAfterFlushall, IsNotCachedSinceNoSweepWouldFindItsKeys) {
  Site site;
  site.sql(kTwoTables);
  site.serve(rule("part:{id}", "'part'"));
  site.change("alter table part rename column id to number");
  site.redis({"FLUSHALL"});
  EXPECT_TRUE(site.servers().reports("is not cached"));
  RawClient client = site.client();
  EXPECT_THAT(client.pipeline({{"GET", "part:1"}, {"SET", "part:1", "10"}, {"GET", "part:1"}}),
              ElementsAre("nil", "OK", "nil"));
}

}  // namespace
}  // namespace freshet::support
