#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "os/files.h"
#include "support/labels.h"
#include "support/mysql_deployment.h"

namespace freshet::support {
namespace {

class BinlogCommands : public EngineTest {};

/// Runs every SET and GRANT that `check` has printed, and returns how many there were.
int run_printed_fixes(MysqlDeployment& shop, const std::string& report) {
  int count = 0;
  for (const std::string_view line : split(report, '\n')) {
    const std::size_t fix = std::min(line.find(": SET "), line.find(": GRANT "));
    if (fix == std::string_view::npos) continue;
    shop.sql(std::string(line.substr(fix + 2)));
    ++count;
  }
  return count;
}

TEST_P(BinlogCommands, CheckPrintsTheSettingsAndGrantsThatMakeItWork) {
  MysqlDeployment shop(GetParam(), {.arguments = Keys{"--binlog-format=MIXED", "--binlog-row-metadata=MINIMAL",
                                                      "--binlog-row-image=MINIMAL"},
                                    .grants = "create temporary tables on shop.*"});
  shop.sql(kShopTables + "alter table other add foreign key (id) references item (id) on delete cascade");
  shop.configure(rule("other:{id}", "'other'"));
  os::Finished check = shop.freshet({"check"});
  EXPECT_EQ(check.status, 1);
  EXPECT_THAT(check.out,
              AllOf(HasSubstr("binlog_format = ROW;"), HasSubstr("binlog_row_metadata = FULL;"),
                    HasSubstr("binlog_row_image = FULL;"), HasSubstr("GRANT SELECT ON `shop`.`other` TO `app`@`%`;"),
                    HasSubstr("GRANT REPLICATION CLIENT, REPLICATION SLAVE ON *.* TO `app`@`%`;")));
  EXPECT_EQ(shop.freshet({"setup"}).status, 2);
  EXPECT_GE(run_printed_fixes(shop, check.out), 6);

  // Only now can it see the foreign key.
  check = shop.freshet({"check"});
  EXPECT_THAT(check.out, HasSubstr("GRANT SELECT ON `shop`.`item`"));
  EXPECT_THAT(shop.freshet({"run"}).err, HasSubstr("GRANT SELECT ON `shop`.`item`"));
  EXPECT_EQ(run_printed_fixes(shop, check.out), 1);
  shop.reconnect();
  shop.follow(rule("other:{id}", "'other'"));
  EXPECT_THAT(shop.succeed({"check"}), HasSubstr("0 problems, 0 warnings."));
  EXPECT_THAT(shop.gone_after("delete from item where id = 1", {"other:1", "other:2"}), ElementsAre("other:1"));
}

TEST_P(BinlogCommands, CheckNamesAServerThatCannotBeFollowed) {
  for (const auto& [argument, problem] :
       {std::pair("--skip-log-bin", "log_bin is OFF"), {"--binlog-ignore-db=shop", "binlog_ignore_db keeps"}}) {
    MysqlDeployment shop(GetParam(), {.arguments = Keys{argument}});
    shop.sql(kShopTables + "set global read_only = 1");
    shop.configure(kShopRules);
    const os::Finished check = shop.freshet({"check"});
    EXPECT_EQ(check.status, 1) << check.err;
    EXPECT_THAT(check.out, AllOf(HasSubstr(problem), HasSubstr("Give the primary's URL")));
    EXPECT_EQ(check.out.find("a TRUNCATE or RENAME") != std::string::npos,
              std::string_view(argument).ends_with("=shop"));
    EXPECT_THAT(shop.freshet({"run"}).err, HasSubstr(problem));
  }
}

TEST_P(BinlogCommands, AReplicaThatDoesNotLogWhatItAppliesIsNotFollowed) {
  MysqlDeployment shop(GetParam(), {.arguments = Keys{"--log-slave-updates=0"}});
  shop.follow_shop();
  shop.put(kShopKeys);
  shop.sql(is_mariadb() ? "change master to master_host = '127.0.0.1'"
                        : "change replication source to source_host = '127.0.0.1'");
  shop.sql("start replica sql_thread");
  EXPECT_THAT(shop.freshet({"check"}).out, HasSubstr("lacks what it applies"));
  EXPECT_TRUE(shop.follower().logs("lacks what it applies"));
  shop.sql("stop replica sql_thread");
  shop.sync();
  EXPECT_THAT(shop.missing(kShopKeys), ElementsAre("item:1", "item:2", "item:9", "other:1"));
}

TEST_P(BinlogCommands, SyncWaitsForALeaderThatHasTheEditedRules) {
  MysqlDeployment shop(GetParam());
  shop.sql(kShopTables);
  shop.follow(kShopRules + rule("sku:{id}", "'item'", "load = 'select sku from item where id = :id'"));
  shop.put({"sku:1", "item:1"});
  shop.configure(kShopRules + rule("new:{id}", "'item'"));
  shop.expect_sync_to_time_out(R"(the leader lacks the rule "new:{id}")");
  EXPECT_THAT(shop.freshet({"status"}).out, HasSubstr(R"(only the leader has the rule "sku:{id}")"));
  shop.stop();
  shop.start();
  shop.sync();
  EXPECT_THAT(shop.keys(), ElementsAre("item:1"));
}

TEST_P(BinlogCommands, TwoDatabasesOfOneServerNeedTwoNames) {
  MysqlDeployment shop(GetParam());
  shop.follow_shop();
  shop.sql("create database elsewhere; use elsewhere;" + kShopTables);
  shop.source_url = shop.server().url("elsewhere");
  shop.configure(rule("far:{id}", "'item'"));
  for (const char* command : {"check", "setup", "run", "status"}) {
    EXPECT_THAT(shop.freshet({command}).err, HasSubstr("Choose another `name`")) << command;
  }
  shop.source_settings = "name = 'far'";
  shop.configure(rule("far:{id}", "'item'"));
  shop.succeed({"setup"});
  const Background second({"run"}, shop.directory());
  shop.sync();
  EXPECT_THAT(shop.gone_after("delete from item where id = 1", {"far:1", "item:1"}), ElementsAre("far:1"));
}

TEST_P(BinlogCommands, CheckHoldsRulesAgainstTheSchema) {
  MysqlDeployment shop(GetParam());
  shop.sql(kShopTables +
           "create view listed as select id, qty from other; create table weight (grams float);"
           "create table part (id int, item int, foreign key (item) references item (id) on delete cascade)");
  shop.configure(rule("a:{id}", "'itme'") + rule("b:{id}", "'listed'") + rule("c:{ID}", "'item'") +
                 rule("d:{id}", "{ table = 'item', via = 'select id from nowhere' }") +
                 rule("e:{id}", "{ table = 'weight', via = 'select id from item where qty = :grams' }"));
  EXPECT_THAT(shop.freshet({"check"}).out,
              AllOf(HasSubstr("Did you mean \"item\"?"), HasSubstr("is a view"), HasSubstr("Did you mean \"id\"?"),
                    HasSubstr("does not run"), HasSubstr("is a FLOAT")));
  EXPECT_EQ(shop.freshet({"run"}).status, 2);

  shop.configure(rule("part:{id}", "'part'", "load = 'select l.qty from part p, listed l where p.id = :id'"));
  EXPECT_THAT(shop.freshet({"check"}).out,
              AllOf(Not(HasSubstr("shop.other")), HasSubstr("each DELETE on \"shop.item\" sweeps")));
  shop.configure(rule("item:{id}", "{ table = 'item', via = 'select id from listed where id = :id' }"));
  EXPECT_THAT(shop.freshet({"check"}).out, HasSubstr("`via` reads shop.other"));
}

LABEL_TEST({quick}, Engine::mariadb);
TEST_P(BinlogCommands, EachDoesItsPartFromInitToTeardown) {
  MysqlDeployment shop(GetParam());
  shop.sql(kShopTables + "create table `odd.name` (a int, b int, primary key (a, b)); create view v as select 1");
  const std::string url = "mariadb" + shop.server().url("shop").substr(5);
  const auto init = [&] { return shop.succeed({"init", "--source", url, "--redis", shop.redis_url}); };
  const std::string config = init();
  EXPECT_THAT(config, AllOf(HasSubstr(R"(key = "item:{id}")"), HasSubstr(R"(key = "odd.name:{a}:{b}")"),
                            Not(HasSubstr("\"v\""))));
  os::write_file(shop.directory() / "freshet.toml", config);
  EXPECT_THAT(shop.succeed({"setup", "--print"}),
              HasSubstr(is_mariadb() ? "needs nothing" : "CREATE TABLE IF NOT EXISTS `freshet_gate`"));
  shop.succeed({"setup"});
  shop.succeed({"setup"});
  EXPECT_EQ(init(), config);
  EXPECT_THAT(shop.freshet({"status"}).out, HasSubstr("no follower is running"));

  shop.put(kShopKeys);
  {
    const Background dry({"run", "--dry-run"}, shop.directory());
    ASSERT_TRUE(dry.logs("dry run"));
    shop.sql("insert into `odd.name` values (1, 2); delete from item where id = 9");
    EXPECT_TRUE(dry.logs("insert shop.odd.name -> \"odd.name:1:2\"\ndelete shop.item -> \"item:9\""));
  }
  shop.start({"--keep-existing"});
  shop.sync();
  EXPECT_THAT(shop.missing(kShopKeys), IsEmpty());
  const auto status = nlohmann::json::parse(shop.succeed({"status", "--json"}));
  EXPECT_EQ(status["leader"]["term"], 1);
  EXPECT_EQ(status["lag_bytes"], 0);
  EXPECT_THAT(shop.succeed({"purge", "item:{id}"}), HasSubstr("Dropped 3 keys"));

  EXPECT_THAT(shop.freshet({"teardown"}).err, HasSubstr("a follower is running"));
  shop.stop();
  shop.succeed({"teardown"});
  EXPECT_THAT(shop.sql("show tables like 'freshet%'").rows, IsEmpty());
  shop.sql("create table freshet_gate (id int, commits int)");
  shop.succeed({"teardown"});
  EXPECT_THAT(shop.sql("show tables like 'freshet%'").rows, testing::SizeIs(1))
      << "the application's table was dropped";
}

TEST_P(BinlogCommands, AViaGetsEachValueAsItsColumnHasIt) {
  MysqlDeployment shop(GetParam());
  const std::string columns =
      "(id int, big bigint unsigned, price decimal(30, 2), ratio double, bits bit(9), raw varbinary(4), y year,"
      " at timestamp(3) null, name varchar(30) character set latin1, size enum('2', '1'))";
  const std::string row =
      R"(18446744073709551614, 12345678901234567890.01, 1e-20, 300, X'ff00', 0, '2024-01-02 03:04:05.006', 'é\\''; drop -- ?', '1')";
  shop.sql(
      fmt::format("create table one {0}; create table two {0}; insert into two values (7, {1}), (8, {1}), (9, {1});"
                  "update two set big = big - 1 where id = 8; update two set price = price + 0.01 where id = 9",
                  columns, row));
  shop.follow(rule("two:{n}",
                   "{ table = 'one', via = '''select id as n from two where big = :big and price = :price and ratio = "
                   ":ratio and bits = :bits "
                   "and raw = :raw and y = :y and at = :at and name = :name and size = :size # it's :no\n''' }") +
              rule("n:{n}", "{ table = 'one', via = 'select :id + 1 as n' }"));
  const int scans = shop.scans();
  EXPECT_THAT(shop.gone_after("insert into one values (1, " + row + ")", {"two:7", "two:8", "two:9"}),
              ElementsAre("two:7"));
  EXPECT_EQ(
      shop.gone_after("insert into one (id) values " + numbered_rows("{0}", 0, 1500), numbered_keys("n:", 0, 1502)),
      numbered_keys("n:", 1, 1501));
  EXPECT_EQ(shop.scans(), scans);
}

TEST_P(BinlogCommands, AViaThatIsLockedOutOrBrokenSweepsItsRule) {
  MysqlDeployment shop(GetParam());
  shop.sql("create table link (item int, page int); insert into link values (1, 5)");
  shop.follow_shop(rule("page:{page}", "{ table = 'item', via = 'select page from link where item = :id' }"));
  const std::string update = "update item set qty = qty + 1 where id = 1";
  const Keys pages{"page:5", "page:6"};
  shop.sql("rename table link to away");
  EXPECT_EQ(shop.gone_after(update, pages), pages);
  shop.sql("rename table away to link");
  EXPECT_TRUE(eventually([&] { return shop.gone_after(update, pages) == Keys{"page:5"}; }));
  const auto locker = shop.connect();
  locker->query("lock tables link write");
  EXPECT_EQ(shop.gone_after(update, pages), pages);
  EXPECT_THAT(shop.follower().log(), Not(HasSubstr("starting again")));
}

INSTANTIATE_TEST_SUITE_P(On, BinlogCommands, kBothServers, testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
