#include <fmt/core.h>

#include "support/site.h"

namespace freshet::support {
namespace {

using testing::Not;

class Leadership : public BrandTest {
 protected:
  /// A `write` whose statement does not end while the session `holder` lasts.
  static std::string held_write(const Site::Sql& holder) {
    // A wait for one of PostgreSQL's locks would time out.
    holder(is_postgres() ? "create function pass() returns boolean language plpgsql as $$ begin"
                           " while not pg_try_advisory_xact_lock_shared(1) loop perform pg_sleep(0.01); end loop;"
                           " return true; end $$; select pg_advisory_lock(1)"
                         : "select get_lock('held', 0)");
    return fmt::format("write = \"update item set name = :value where id = :id and {}\"\n",
                       is_postgres() ? "pass()" : "get_lock('held', 60) + release_lock('held') > id * 0");
  }

  static bool is_held(Site& site) {
    return site.sql(is_postgres()
                        ? "select count(*) from pg_stat_activity where wait_event = 'PgSleep'"
                        : "select count(*) from information_schema.processlist where state = 'User lock'") != "0";
  }
};

TEST_P(Leadership, PassesFromALeaderThatIsPausedInAFlushAndItsWakingDoesNoHarm) {
  Site site(GetParam());
  BaseDeployment& servers = site.servers();
  Site::Sql holder = site.connect();
  site.serve(item_rule("item:{id}", kLoadName + held_write(holder) + kBehind));
  EXPECT_EQ(site.client()({"SET", "item:1", "old"}), "OK");
  ASSERT_TRUE(eventually([&] { return is_held(site); }));
  Background& first = servers.follower();
  first.process().signal(SIGSTOP);
  holder = nullptr;

  const net::ReservedPort port;
  const auto second = site.start_another(port);
  RawClient client(port.number());
  EXPECT_EQ(client({"SET", "item:1", "new"}), "OK");
  EXPECT_EQ(client({"FRESHET.FLUSH"}), "OK");
  EXPECT_EQ(client({"GET", "item:2"}), bulk("pot"));
  site.change("update item set name = 'pan' where id = 2");
  EXPECT_EQ(client({"MGET", "item:1", "item:2"}), R"(["new", "pan"])");

  first.process().signal(SIGCONT);
  ASSERT_TRUE(first.logs("standing by"));
  EXPECT_EQ(site.client()({"MGET", "item:1", "item:2"}), R"(["new", "pan"])");
  EXPECT_EQ(first.stop(), 0);
  EXPECT_EQ(site.sql("select name from item where id = 1"), "new");
  EXPECT_EQ(servers.watermark().term, 2);
  EXPECT_THAT(second->log(), Not(HasSubstr("purging")));
}

INSTANTIATE_TEST_SUITE_P(On, Leadership, kEveryBrand, testing::PrintToStringParamName());

class BusyLeader : public BrandTest {};

TEST_P(BusyLeader, KeepsTheLeadUntilItIsStopped) {
  Site site(GetParam());
  BaseDeployment& servers = site.servers();
  // For longer than a silent leader is given.
  const std::string slow = is_postgres() ? "pg_sleep(case name when 'slow' then 3.5 else 0 end) is not null"
                                         : "sleep(if(name = 'slow', 3.5, 0)) = 0";
  site.serve(rule("item:{id}", "{ table = 'item', via = \"select id from item where id = :id and " + slow + "\" }"));
  const net::ReservedPort port;
  const auto second = site.start_another(port);
  ASSERT_TRUE(second->logs("standing by"));
  EXPECT_EQ(servers.gone_after("update item set name = 'slow' where id = 1", {"item:1", "item:2"}), Keys{"item:1"});
  EXPECT_EQ(servers.watermark().term, 1);

  EXPECT_EQ(servers.follower().stop(), 0);
  EXPECT_TRUE(second->logs("leader of term 2"));
}

INSTANTIATE_TEST_SUITE_P(On, BusyLeader, testing::Values(Brand::postgres, Brand::mariadb),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
