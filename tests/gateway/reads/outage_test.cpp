#include <csignal>
#include <deque>

#include "cache/failed_loads.h"
#include "fakes/manual_clock.h"
#include "support/labels.h"
#include "support/servers/redis_calls.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;

const std::string kOutageRules = item_rule("item:{id}", kLoadName + kUpdateName) + item_rule("own:{id}") +
                                 item_rule("late:{id}", kLoadName + kUpdateName + kBehind);

std::string loads_waiting(Site& site) {
  return site.sql("select count(*) from pg_stat_activity where wait_event_type = 'Lock' and query like 'select name%'");
}

std::size_t count_of(const std::string& text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

LABEL_TEST({tsan});
TEST(RedisOutage, AReadThroughKeyIsLoadedAndEveryOtherGetsTheError) {
  Site site(Brand::postgres, {.redis = {{"--requirepass", "secret"}}});
  site.servers().redis_url.insert(8, ":secret@");
  site.serve(kOutageRules);
  RawClient client = site.client();
  EXPECT_THAT(client.pipeline({{"AUTH", "secret"}, {"GET", "item:1"}}), ElementsAre("OK", bulk("tea")));
  site.servers().redis.kill();
  site.sql("update item set name = 'new' where id = 1");

  const auto lost = HasSubstr("lost Redis");
  EXPECT_THAT(client.pipeline({{"GET", "item:1"},
                               {"MGET", "item:2", "item:3", "item:02"},
                               {"FRESHET.GET", "item:1", "LATEST"},
                               {"GET", "late:1"},
                               {"GET", "own:1"},
                               {"MGET", "item:1", "plain"},
                               {"SET", "item:1", "no"}}),
              ElementsAre(bulk("new"), R"(["pot", nil, "pot"])", bulk("new"), lost, lost, lost, lost));
  EXPECT_THAT(site.client().pipeline({{"GET", "item:1"},
                                      {"AUTH", "wrong"},
                                      {"GET", "item:1"},
                                      {"HELLO", "3", "AUTH", "default", "secret"},
                                      {"CLIENT", "SETNAME", "app"},
                                      {"SELECT", "0"},
                                      {"GET", "item:3"},
                                      {"GET", "item:1"}}),
              ElementsAre(lost, lost, lost, StartsWith("{"), "OK", "OK", "nil", bulk("new")));

  site.servers().redis.start();
  site.servers().sync();
  EXPECT_TRUE(eventually([&] { return client.pipeline({{"GET", "item:1"}, {"EXISTS", "item:1"}}).back() == "1"; }));
}

LABEL_TEST({tsan});
TEST(RedisOutage, WhileItIsFrozenEqualKeysShareALoadWhereTheirLevelAllowsAndOthersWait) {
  Site site;
  site.serve(kOutageRules);
  RawClient patient = site.client();
  patient({"SET", "plain", "a"});
  const Site::Sql holder = site.connect();
  holder("begin; lock table item");
  site.servers().redis.signal(SIGSTOP);
  patient.send({"GET", "plain"});
  std::deque<RawClient> readers;
  readers.emplace_back(site.port()).send({"GET", "item:1"});
  ASSERT_TRUE(eventually([&] { return loads_waiting(site) == "1"; }));
  for (int count = 0; count < 20; ++count)
    readers.emplace_back(site.port()).send({"FRESHET.GET", "item:1", count % 2 == 0 ? "LATEST" : "EVENTUAL"});
  // This one begins after all of those have been read.
  readers.emplace_back(site.port()).send({"GET", "item:2"});
  ASSERT_TRUE(eventually([&] { return loads_waiting(site) != "1"; }));
  EXPECT_EQ(loads_waiting(site), "2");

  holder("commit");
  EXPECT_EQ(readers.back().receive(), bulk("pot"));
  readers.pop_back();
  for (RawClient& reader : readers) EXPECT_EQ(reader.receive(), bulk("tea"));
  site.servers().redis.signal(SIGCONT);
  EXPECT_EQ(patient.receive(), bulk("a"));
}

TEST(RedisOutage, LatestNeverSharesALoadThatBeganBeforeIt) {
  Site site;
  site.sql("create function gate() returns int stable language sql as 'select 1 from pg_advisory_xact_lock_shared(7)'");
  site.serve(item_rule("item:{id}", "load = 'select name from item where id = :id and gate() = 1'\n"));
  const Site::Sql holder = site.connect();
  holder("select pg_advisory_lock(7)");
  site.servers().redis.kill();
  RawClient early = site.client();
  early.send({"GET", "item:1"});
  ASSERT_TRUE(eventually([&] { return loads_waiting(site) == "1"; }));
  site.sql("update item set name = 'new' where id = 1");
  RawClient late = site.client();
  late.send_all({{"FRESHET.GET", "item:1", "LATEST"}, {"GET", "item:2"}});
  ASSERT_TRUE(eventually([&] { return loads_waiting(site) == "2"; }));
  holder("select pg_advisory_unlock(7)");
  EXPECT_EQ(early.receive(), bulk("tea"));
  EXPECT_EQ(late.receive(), bulk("new"));
}

int questions_about_users(Site& site) {
  return calls_of(site.servers().redis, "acl|getuser");
}

TEST(RedisOutage, AnotherUserIsServedOnlyWhatRedisLastAllowed) {
  Site site;
  site.serve(kOutageRules + item_rule("secret:{id}", kLoadName));
  site.redis({"ACL", "SETUSER", "app", "on", ">pass", "~item:*", "%W~secret:*", "+get"});
  site.redis({"ACL", "SETUSER", "odd", "on", ">pass", "~item:[^1]*", "+get"});
  site.redis({"ACL", "SETUSER", "stranger", "on", ">pass", "~*", "+@all"});
  RawClient app = site.client();
  RawClient odd = site.client();
  app({"AUTH", "app", "pass"});
  odd({"AUTH", "odd", "pass"});
  const int before = questions_about_users(site);
  ASSERT_TRUE(eventually([&] { return questions_about_users(site) >= before + 9; }));
  site.servers().redis.kill();

  const auto lost = HasSubstr("lost Redis");
  EXPECT_THAT(app.pipeline({{"GET", "item:1"}, {"GET", "secret:1"}, {"MGET", "item:1"}}),
              ElementsAre(bulk("tea"), lost, lost));
  EXPECT_THAT(odd({"GET", "item:1"}), lost);
  EXPECT_THAT(site.client().pipeline(
                  {{"AUTH", "app", "wrong"}, {"AUTH", "stranger", "pass"}, {"AUTH", "app", "pass"}, {"GET", "item:2"}}),
              ElementsAre(lost, lost, "OK", bulk("pot")));
}

TEST(RedisOutage, TheGatewaysOwnUserIsNotServedWhatRedisDeniedIt) {
  Site site;
  site.serve(kOutageRules + item_rule("secret:{id}", kLoadName));
  RawClient client = site.client();
  site.redis({"ACL", "SETUSER", "default", "resetkeys", "~item:*", "~freshet:*"});
  const int before = questions_about_users(site);
  ASSERT_TRUE(eventually([&] { return questions_about_users(site) >= before + 2; }));
  site.servers().redis.kill();
  EXPECT_THAT(client.pipeline({{"GET", "item:1"}, {"GET", "secret:1"}}),
              ElementsAre(bulk("tea"), HasSubstr("lost Redis")));
}

TEST(FailedLoad, IsSharedByThoseWhoWaitedAndTriedOnceForOneReader) {
  Site site;
  site.serve(item_rule("item:{id}", "load = 'select 1 / (length(name) - 3) from item where id = :id'\n"));
  const auto queries = [&] { return count_of(site.postgres().postgres.log(), "ERROR:  division by zero"); };
  EXPECT_THAT(site.client()({"GET", "item:2"}), HasSubstr("division by zero"));
  EXPECT_TRUE(eventually([&] { return queries() > 0; }));
  EXPECT_EQ(queries(), 1U);

  std::deque<RawClient> readers;
  for (int count = 0; count < 30; ++count) readers.emplace_back(site.port())({"PING"});
  for (RawClient& reader : readers) reader.send({"GET", "item:1"});
  for (RawClient& reader : readers) EXPECT_THAT(reader.receive(), HasSubstr("division by zero"));
  // Those that the gateway reads only after the first failure make a second query, and later ones back off.
  EXPECT_LE(queries(), 1U + 6);

  site.change("update item set name = 'four'");
  EXPECT_TRUE(eventually([&] { return readers.front()({"GET", "item:1"}) == bulk("1"); }));
}

LABEL_TEST({quick});
TEST(FailedLoad, BacksOffFromItsSecondFailureUntilItSucceeds) {
  const fakes::ManualClock clock;
  cache::FailedLoads failures(clock);
  const auto is_tried = [&](Instant asked) {
    try {
      failures.check("a", asked);
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  const Instant waiting_since = clock.now();
  clock.sleep(Millis(1));
  failures.failed("a", Error("broken"));
  EXPECT_FALSE(is_tried(waiting_since));
  EXPECT_TRUE(is_tried(clock.now()));
  EXPECT_NO_THROW(failures.check("b", waiting_since));

  for (const int pause : {100, 200, 400, 800, 1600, 2000, 2000}) {
    failures.failed("a", Error("broken"));
    clock.sleep(Millis(pause - 1));
    EXPECT_FALSE(is_tried(clock.now()));
    clock.sleep(Millis(1));
    EXPECT_TRUE(is_tried(clock.now()));
  }
  failures.succeeded("a");
  EXPECT_TRUE(failures.empty());
}

}  // namespace
}  // namespace freshet::support
