#include "os/files.h"
#include "support/labels.h"
#include "support/shop.h"

namespace freshet::support {
namespace {

LABEL_FILE({tsan});

const std::string kBoundStatement = "ALTER SYSTEM SET max_slot_wal_keep_size = '10GB';";

/// On a PostgreSQL that, as by default, lets a slot keep any amount of log.
class UnboundedShop : public Shop {
 public:
  UnboundedShop() : Shop({.postgres = {.settings = {"max_slot_wal_keep_size=-1"}}}) { configure(kShopRules); }

  std::string slots() { return value("select count(*) from pg_replication_slots"); }
  std::string publications() { return value("select count(*) from pg_publication"); }

  void bound() {
    admin(kBoundStatement);
    admin("select pg_reload_conf()");
    ASSERT_TRUE(eventually([&] { return value("show max_slot_wal_keep_size") == "10GB"; }));
  }

  void expect_refusal_of(const std::string& command) {
    const os::Finished finished = freshet({command});
    EXPECT_EQ(finished.status, 1) << command;
    EXPECT_THAT(finished.out + finished.err, AllOf(HasSubstr(kBoundStatement), HasSubstr("allow_unbounded_slot")));
  }
};

TEST(SetupOfTheSlot, MakesNothingUntilThereIsABound) {
  UnboundedShop shop;
  shop.expect_refusal_of("check");
  shop.expect_refusal_of("setup");
  EXPECT_EQ(shop.slots(), "0");
  EXPECT_EQ(shop.publications(), "0");
  shop.bound();
  shop.succeed({"setup"});
  EXPECT_EQ(shop.slots(), "1");
}

TEST(SetupOfTheSlot, NorDoesThePrintedScript) {
  UnboundedShop shop;
  const std::filesystem::path script = shop.directory() / "setup.sql";
  os::write_file(script, shop.succeed({"setup", "--print"}));
  const auto run_psql = [&] {
    return os::run_program({.arguments = {shop.postgres.program("psql"), "-Xq", shop.source_url, "-f", script}},
                           kPatience);
  };
  EXPECT_THAT(run_psql().err, HasSubstr(kBoundStatement));
  EXPECT_EQ(shop.slots(), "0");
  EXPECT_EQ(shop.publications(), "0");
  shop.bound();
  EXPECT_THAT(run_psql().err, Not(HasSubstr("ERROR")));
  EXPECT_EQ(shop.slots(), "1");
}

TEST(SetupOfTheSlot, NorDoesAFirstRunOnAPublicationThatSomeoneElseMade) {
  UnboundedShop shop;
  shop.sql("create publication freshet for all tables");
  shop.expect_refusal_of("run");
  EXPECT_EQ(shop.slots(), "0");
}

TEST(SetupOfTheSlot, AnInstallationWithNoBoundKeepsRunningAndIsReportedUnlessItOptsOut) {
  UnboundedShop shop;
  shop.sql("create publication freshet for all tables");
  shop.source_settings = "allow_unbounded_slot = true";
  shop.follow(kShopRules);
  EXPECT_THAT(shop.succeed({"status"}) + shop.succeed({"check"}) + shop.follower().log(), Not(HasSubstr("unlimited")));

  shop.stop();
  shop.source_settings.clear();
  shop.follow(kShopRules);
  EXPECT_TRUE(shop.follower().logs(kBoundStatement));
  EXPECT_THAT(shop.succeed({"check"}), HasSubstr("warning: max_slot_wal_keep_size is unlimited"));

  // As a failover loses it.
  shop.stop();
  shop.admin("select pg_drop_replication_slot('freshet')");
  shop.start();
  ASSERT_TRUE(shop.follower().logs("following the log"));
  shop.expect_exact_following();
  shop.expect_refusal_of("status");
  shop.bound();
  shop.succeed({"status"});
}

}  // namespace
}  // namespace freshet::support
