#include <csignal>

#include "explain/explained.h"
#include "support/labels.h"
#include "support/servers/redis_cluster.h"

namespace freshet::support {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

class ExplainKey : public BrandTest {};
INSTANTIATE_TEST_SUITE_P(On, ExplainKey, kEveryBrand, testing::PrintToStringParamName());

TEST_P(ExplainKey, SaysWhetherAKeyIsRightAndWhatDroppedIt) {
  Site site(GetParam());
  site.serve(item_rule("item:{id}", kLoadName));
  site.client()({"GET", "item:1"});
  const Explained right = explained(site, "item:1");
  EXPECT_EQ(right.status, 0);
  EXPECT_EQ(right.verdict(), "right");
  EXPECT_EQ(right.json["rule"], "item:{id}");
  EXPECT_EQ(right.json["vouched"], true);
  EXPECT_EQ(right.json["tables"][0]["table"], "item");
  EXPECT_THAT(right.changes(), IsEmpty());
  EXPECT_THAT(right.purges(), ElementsAre("no_watermark: done"));

  site.change("update item set name = 'mate' where id = 1");
  const Explained absent = explained(site, "item:1");
  EXPECT_EQ(std::pair(absent.status, absent.verdict()), std::pair(0, std::string("absent")));
  EXPECT_THAT(absent.changes(), ElementsAre("update item: item:1"));

  site.redis({"SET", "item:1", "tea"});
  const os::Finished stale = site.servers().freshet({"explain", "item:1"});
  EXPECT_EQ(stale.status, 1);
  EXPECT_THAT(stale.out, AllOf(StartsWith("\"item:1\": It is stale."), HasSubstr("Redis has tea, the database mate"),
                               HasSubstr("late fill"), HasSubstr("with no TTL"), HasSubstr(" UTC  log position ")));
}

TEST(ExplainKeys, FindsAKeyThatItsRowSpellsOtherwiseAndLeavesDecodersToTheCommand) {
  const HttpPort http;
  Site site(Brand::mariadb);
  site.sql("create table member (mail varchar(50) primary key, age int); insert into member values ('Bob@x', 30)");
  site.servers().follow(http.section() + R"([[cache]]
key = "member:{mail}"
audit_load = "select age from member where mail = :mail"
audit_decoder = "tr -d '<>'"
)");
  site.redis({"MSET", "member:bob@x", "<30>", "member:Bob@x", "<30>"});
  for (const Explained& misspelled : {explained(site, "member:bob@x"), explained(http, "member:bob@x")}) {
    EXPECT_EQ(misspelled.verdict(), "stale");
    EXPECT_THAT(misspelled.fact("Cause"), HasSubstr(R"(use "member:Bob@x")"));
  }
  EXPECT_EQ(explained(site, "member:Bob@x").verdict(), "right");
  EXPECT_THAT(explained(http, "member:Bob@x").fact("Database"), HasSubstr("has a decoder"));

  site.change("delete from member");
  const Explained orphan = explained(site, "member:bob@x");
  EXPECT_THAT(orphan.fact("Cause"), HasSubstr("spelled it otherwise"));
  EXPECT_THAT(orphan.json["history_failure"].get<std::string>(), HasSubstr("spelled it otherwise"));
}

TEST(ExplainKeys, NamesTheNearestRuleForAKeyThatNoneMatches) {
  Site site;
  site.sql("create table sale (day date primary key)");
  site.configure(item_rule("item:{id}", kLoadName) + item_rule("page:{id}:{*}") + rule("sale:{day}", "'sale'"));
  site.redis({"SET", "shop:1:item:1", "tea"});
  const Explained prefixed = explained(site, "shop:1:item:1");
  EXPECT_EQ(std::pair(prefixed.status, prefixed.verdict()), std::pair(1, std::string("no_rule")));
  EXPECT_EQ(prefixed.json["cached"], true);
  EXPECT_EQ(prefixed.json["nearest"], "item:{id}");
  EXPECT_THAT(explained(site, "item:1 ").fact("Nearest rule"), HasSubstr("space"));
  EXPECT_THAT(explained(site, "item:007").fact("Spelling"), HasSubstr(R"("item:7")"));
  site.redis({"MSET", "item:007", "tea", "page:01:a", "tea", "sale:2024-3-1", "5", "sale:today", "5"});
  EXPECT_THAT(explained(site, "item:007").fact("Cause"), HasSubstr(R"(use "item:7")"));
  EXPECT_EQ(explained(site, "page:01:a").verdict(), "stale");
  const Explained date = explained(site, "sale:2024-3-1");
  EXPECT_EQ(date.verdict(), "stale");
  EXPECT_THAT(date.fact("Cause"), HasSubstr(R"(use "sale:2024-03-01")"));
  EXPECT_EQ(explained(site, "sale:today").verdict(), "no_rule");
  EXPECT_EQ(explained(site, "").verdict(), "no_rule");
  EXPECT_EQ(explained(site, std::string(100'000, 'k')).verdict(), "no_rule");
  EXPECT_EQ(explained(site, R"(page:1:\xff\x00)").json["rule"], "page:{id}:{*}");
  EXPECT_EQ(explained(site, model::guard_key("item:1")).fact("Guard of"), "item:1");
  EXPECT_EQ(site.servers().freshet({"explain", "item:1", "--rule", "item:{id}"}).status, 2);
}

TEST(ExplainKeys, ListsLookupsPatternsTruncatesAndPurgesApart) {
  Site site;
  site.sql("create table tag (item_id int primary key)");
  site.servers().follow(item_rule("page:{id}:{*}:end") +
                        rule("item:{id}", "'item', { table = 'tag', via = 'select :item_id::int + 1 as id' }"));
  site.change("update item set name = 'new' where id = 1; delete from item where id = 1; insert into tag values (1)");
  EXPECT_THAT(explained(site, "item:1").changes(), ElementsAre("delete item: item:1", "update item: item:1"));
  EXPECT_THAT(explained(site, "page:1:a:end").changes(),
              ElementsAre("delete item: page:1:*:end", "update item: page:1:*:end"));

  site.change("truncate tag");
  site.servers().succeed({"purge", "item:{id}"});
  const Explained truncated = explained(site, "item:2");
  EXPECT_THAT(truncated.changes(), ElementsAre("truncate tag: item:*", "insert tag via: item:2"));
  EXPECT_THAT(truncated.purges(), ElementsAre("asked: done", "truncate: done", "no_watermark: done"));
  const Explained untouched = explained(site, "page:2:a:end");
  EXPECT_THAT(untouched.changes(), IsEmpty());
  EXPECT_THAT(untouched.purges(), ElementsAre("no_watermark: done"));

  site.redis({"SET", "item:2", "x"});
  const Explained unknown = explained(site, "item:2");
  EXPECT_EQ(std::pair(unknown.status, unknown.verdict()), std::pair(2, std::string("unknown")));
  EXPECT_THAT(unknown.fact("Database"), HasSubstr("audit_load"));
  EXPECT_EQ(unknown.json["vouched"], false);
}

LABEL_TEST({tsan});
TEST(ExplainKeys, AStandbysPageHasTheLeadersAnswerForALargeUpdateButNoValue) {
  const HttpPort http;
  Site site;
  site.sql("insert into item select id, 'old' from generate_series(3, 15000) as id");
  const std::string rules = item_rule("item:{id}", kLoadName);
  site.servers().follow(rules);
  site.servers().configure(http.section() + rules);
  Background standby({"run"}, site.servers().directory());
  ASSERT_TRUE(standby.logs("standing by"));
  site.change("update item set name = 'secret'");
  site.redis({"SET", "item:14999", "hidden"});
  const Explained stale = explained(http, "item:14999");
  EXPECT_EQ(stale.verdict(), "stale");
  EXPECT_THAT(stale.changes(), ElementsAre("update item: item:14999"));
  const nlohmann::json activity = page_data(http, "activity");
  EXPECT_EQ(activity["rules"][0]["dropped"], 15'000);
  EXPECT_EQ(activity["leader"]["more_changes"], true);
  EXPECT_THAT(stale.json.dump() + activity.dump(), AllOf(Not(HasSubstr("secret")), Not(HasSubstr("hidden"))));
  EXPECT_EQ(http.get("/page/why?key=item:1").status, 403) << "Another site could have sent that.";
}

TEST(ExplainKeys, BlamesWhatKeepsTheFollowerFromDroppingAKey) {
  Site site;
  site.servers().redis_settings = "sweep_rate = 1000\n";
  site.serve(item_rule("item:{id}", kLoadName) + item_rule("slow:{id}", kLoadName + "max_staleness = '1h'"));
  site.client().pipeline({{"GET", "item:1"}, {"GET", "slow:2"}});
  site.sql("update item set name = 'cup' where id = 2");
  const Explained held = explained(site, "slow:2");
  EXPECT_THAT(held.fact("Cause"), HasSubstr("max_staleness"));
  EXPECT_GT(held.json["history"]["changes"][0]["due_ms"], held.json["time_ms"]);
  site.redis({"SET", "slow:1", "wrong"});
  EXPECT_THAT(explained(site, "slow:1").fact("Cause"), StartsWith("No remembered change"));

  os::Process& leader = site.servers().follower().process();
  leader.signal(SIGSTOP);
  site.sql("update item set name = 'mate' where id = 1");
  const Explained behind = explained(site, "item:1");
  leader.signal(SIGCONT);
  EXPECT_EQ(behind.json["vouched"], false);
  EXPECT_THAT(behind.fact("Cause"), HasSubstr("behind"));
  EXPECT_THAT(behind.json["history_failure"].get<std::string>(), HasSubstr("none has answered"));

  site.servers().sync();
  const nlohmann::json late = explained(site, "item:1").json["history"]["changes"][0];
  EXPECT_LT(late["time_ms"], behind.json["time_ms"]);
  EXPECT_GT(late["applied_ms"], behind.json["time_ms"]);

  // At this rate the first of a purge's two scans takes minutes.
  site.redis({"EVAL", "for n = 1, 300000 do redis.call('SET', 'other:' .. n, '') end", "0"});
  site.client()({"GET", "item:2"});
  site.sql("truncate item");
  const Explained purging = explained(site, "item:2");
  EXPECT_THAT(purging.fact("Cause"), HasSubstr("a purge or a sweep that covers it is still under way"));
  EXPECT_THAT(purging.purges(), ElementsAre("truncate: purging", "no_watermark: done"));
  EXPECT_THAT(site.servers().succeed({"status"}), HasSubstr(R"(purging       "item:{id}" and 1 other rule, at )"));

  site.servers().stop();
  EXPECT_THAT(explained(site, "item:2").fact("Cause"), HasSubstr("no follower is running"));
}

TEST(ExplainKeys, SaysWhatItCanWithoutEitherServer) {
  Site site;
  site.serve(item_rule("item:{id}", kLoadName));
  site.client()({"GET", "item:1"});
  const net::ReservedPort closed;
  const std::string source =
      std::exchange(site.servers().source_url, fmt::format("postgres://app@127.0.0.1:{}/shop", closed.number()));
  site.configure(item_rule("item:{id}", kLoadName));
  const Explained no_database = explained(site, "item:1");
  EXPECT_EQ(no_database.status, 2);
  EXPECT_EQ(no_database.json["cached"], true);
  EXPECT_THAT(no_database.fact("Database"), HasSubstr(std::to_string(closed.number())));

  site.servers().source_url = source;
  site.servers().redis_url = fmt::format("redis://127.0.0.1:{}", closed.number());
  site.configure(item_rule("item:{id}", kLoadName));
  const Explained no_redis = explained(site, "item:1");
  EXPECT_EQ(no_redis.status, 2);
  EXPECT_EQ(no_redis.json["tables"][0]["table"], "item");
  EXPECT_THAT(no_redis.json["summary"].get<std::string>(), StartsWith("Redis cannot be read"));
}

TEST(ExplainKeys, WorksOnAClusterAndExcusesAWriteThatIsOnItsWay) {
  sandbox::RedisCluster cluster;
  Site site;
  site.servers().redis_url = cluster.url();
  site.serve(item_rule("item:{id}", kLoadName + kUpdateName + kBehind));
  site.change("update item set name = 'mate' where id = 2");
  site.client().pipeline({{"GET", "item:1"}, {"GET", "item:2"}});
  const Explained right = explained(site, "item:2");
  EXPECT_EQ(right.verdict(), "right");
  EXPECT_EQ(right.json["vouched"], true);
  EXPECT_THAT(right.changes(), ElementsAre("update item: item:2"));

  site.sql("begin; select from item where id = 1 for update");
  EXPECT_EQ(site.client()({"SET", "item:1", "chai"}), "OK");
  const Explained pending = explained(site, "item:1");
  site.sql("commit");
  EXPECT_EQ(pending.status, 0);
  EXPECT_THAT(pending.fact("Write-behind"), HasSubstr("yet to reach SQL"));
  EXPECT_TRUE(eventually([&] { return site.sql("select name from item where id = 1") == "chai"; }));
  site.servers().stop();
}

}  // namespace
}  // namespace freshet::support
