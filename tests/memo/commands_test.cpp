#include <csignal>

#include "memo/leases.h"
#include "memo/memo_site.h"
#include "support/labels.h"
#include "support/servers/redis_cluster.h"

namespace freshet::support {
namespace {

const std::string kFirstItem = "select name from item where id = 1";
const std::string kSecondItem = "select name from item where id = 2";

class MemoCommandsTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(site_.verdict({kFirstItem}), "tracked"); }

  /// A lease for `words` that has read `query`.
  std::string computing(const Keys& words, const std::string& query) {
    const std::string token = client_.lease(words);
    EXPECT_EQ(client_.reads(token, {query}), "tracked");
    return token;
  }

  void rename(int item) { site_.change(fmt::format("update item set name = name || '!' where id = {}", item)); }

  MemoSite site_;
  MemoClient& client_ = site_.memo.value();
};

LABEL_SUITE({tsan});
TEST_F(MemoCommandsTest, LetsOneCallerComputeAndRefusesItsLateValue) {
  const net::ReservedPort port;
  const std::unique_ptr<Background> another = site_.start_another(port);
  MemoClient other(port.number());
  std::string token = computing({"f"}, kFirstItem);
  EXPECT_EQ(other({"FRESHET.MEMO", "f"}), R"(["wait", 10])");
  EXPECT_THAT(other.reads(token, {kFirstItem}), HasSubstr("another gateway's"));
  EXPECT_THAT(other({"FRESHET.MEMO", "g", "PARENT", token}), StartsWith("-ERR the lease of PARENT"));
  rename(1);
  EXPECT_FALSE(client_.store(token, "tea"));

  token = computing({"f"}, kFirstItem);
  EXPECT_EQ(client_({"FRESHET.ABANDON", token}), "OK");
  EXPECT_FALSE(client_.store(token, "tea!"));
  EXPECT_TRUE(client_.store(computing({"f"}, kFirstItem), std::string("a\0b", 3)));
  EXPECT_EQ(other.memo({"f"}).text, std::string("a\0b", 3));

  // Nobody is kept waiting for a value that will not be stored.
  token = client_.lease({"g"});
  client_.reads(token, {"delete from item"});
  EXPECT_FALSE(client_.store(token, "x"));
  client_.lease({"g"});
  client_.lease({"g"});
}

TEST_F(MemoCommandsTest, KeepsEachLevelWhileTheFollowerIsHeldUp) {
  site_.cache(kFirstItem);
  const auto position = [&] {
    client_.send({"FRESHET.POSITION"});
    return client_.receive_reply().text;
  };
  const std::string before = position();
  site_.servers().sync();
  const int walsender = std::stoi(site_.sql("select active_pid from pg_replication_slots where active"));
  kill(walsender, SIGSTOP);
  site_.sql("update item set name = 'mug' where id = 1");
  const auto answer = [&](Keys level) {
    level.insert(level.begin(), kFirstItem);
    return client_.memo(level).kind;
  };
  EXPECT_EQ(answer({"EVENTUAL"}), "hit");
  EXPECT_EQ(answer({"WITHIN", "600000"}), "hit");
  EXPECT_EQ(answer({"AFTER", before}), "hit");
  EXPECT_EQ(answer({"WITHIN", "0"}), "lease");
  EXPECT_EQ(answer({"AFTER", position()}), "lease");
  EXPECT_EQ(answer({}), "lease");
  kill(walsender, SIGCONT);
}

TEST_F(MemoCommandsTest, PassesDependenciesAndExpiryToTheCallersAround) {
  ASSERT_EQ(client_({"FRESHET.STORE", computing({"cached"}, kFirstItem), "tea", "60000"}), "1");
  const auto compute = [&] {
    const std::string outer = client_.lease({"outer"});
    const std::string middle = client_.lease({"middle", "PARENT", outer});
    EXPECT_EQ(client_.memo({"cached", "PARENT", middle}).kind, "hit");
    client_({"FRESHET.ABANDON", computing({"failing", "PARENT", middle}, kSecondItem)});
    return client_.store(middle, "m") && client_.store(outer, "o");
  };
  ASSERT_TRUE(compute());
  EXPECT_EQ(client_.memo({"outer"}).kind, "hit");
  EXPECT_LE(std::stoi(site_.redis({"PTTL", memo::entry_key("freshet", "", "outer")})), 60'000);
  rename(2);
  ASSERT_TRUE(compute());
  rename(1);

  const std::string outer = client_.lease({"outer"});
  const std::string itself = client_.lease({"outer", "PARENT", outer});
  client_.reads(itself, {"select 1 for update"});
  EXPECT_FALSE(client_.store(outer, "o"));
}

TEST_F(MemoCommandsTest, StoresUnderOneSnapshotOnlyIfEveryStampCameFirst) {
  const auto compute = [&](bool is_overtaken) {
    const std::string token = computing({"f"}, kFirstItem);
    EXPECT_EQ(client_({"FRESHET.SNAPSHOT", token}), "OK");
    if (is_overtaken) rename(2);
    EXPECT_EQ(client_.reads(token, {kSecondItem}), "tracked");
    return client_.store(token, "v");
  };
  EXPECT_FALSE(compute(false));
  EXPECT_FALSE(compute(true));
  EXPECT_TRUE(compute(false));
  rename(2);
  EXPECT_TRUE(compute(false));
}

TEST_F(MemoCommandsTest, TakesACallInsideASnapshotToShareIt) {
  ASSERT_EQ(site_.verdict({kSecondItem}), "tracked");
  const std::string outer = computing({"outer"}, kFirstItem);
  EXPECT_EQ(client_({"FRESHET.SNAPSHOT", outer}), "OK");
  rename(2);
  EXPECT_FALSE(client_.store(computing({"inner", "PARENT", outer}, kSecondItem), "old"));
}

TEST_F(MemoCommandsTest, MissesOnceAStampIsEvicted) {
  site_.cache(kFirstItem);
  site_.redis({"EVAL", "return redis.call('DEL', unpack(redis.call('KEYS', 'freshet:stamp-*')))", "0"});
  site_.call("select name from item where id = 1 ");
  EXPECT_FALSE(site_.call(kFirstItem, {"EVENTUAL"}).is_hit);
}

TEST_F(MemoCommandsTest, IsPurgedByHand) {
  site_.cache(kFirstItem);
  site_.redis({"SET", "other", "kept"});
  site_.servers().succeed({"purge", "memo"});
  EXPECT_FALSE(site_.call(kFirstItem, {"EVENTUAL"}).is_hit);
  EXPECT_EQ(site_.servers().keys(), Keys{"other"});
}

TEST_F(MemoCommandsTest, GoesByTheAclsOfTheName) {
  site_.redis({"ACL", "SETUSER", "app", "on", ">pw", "+get", "+set", "~shop:*", "%R~shared:*"});
  MemoClient app(site_.port());
  ASSERT_EQ(app({"AUTH", "app", "pw"}), "OK");
  const std::string token = computing({"secret"}, kFirstItem);
  EXPECT_FALSE(app.store(token, "forged"));
  ASSERT_TRUE(client_.store(token, "tea"));
  EXPECT_THAT(app({"FRESHET.MEMO", "secret"}), StartsWith("-NOPERM"));

  EXPECT_THAT(app({"FRESHET.STORE", app.lease({"shared:f"}), "forged"}), StartsWith("-NOPERM"));
  app.lease({"shared:f"});
  ASSERT_TRUE(client_.store(computing({"shared:f"}, kFirstItem), "tea"));
  EXPECT_EQ(app.memo({"shared:f"}).text, "tea");
  EXPECT_TRUE(app.store(app.lease({"shop:f"}), "own"));
}

TEST_F(MemoCommandsTest, StopsCachingPastItsLimits) {
  std::string token = client_.lease({"many"});
  const Keys replies = client_.pipeline(std::vector(memo::kMostQueries, Keys{"FRESHET.READS", token, kFirstItem}));
  EXPECT_THAT(replies, testing::Each(R"(["tracked"])"));
  EXPECT_THAT(client_.reads(token, {kFirstItem}), HasSubstr("over 1000 queries"));
  EXPECT_FALSE(client_.store(token, "v"));

  std::string list = "0";
  for (int item = 1; item < 3000; ++item) list += fmt::format(",{}", item);
  EXPECT_THAT(site_.missing_after("update item set name = 'x' where id = 2",
                                  {"select count(name) from item where id in (" + list + ")"}),
              testing::ElementsAre(0));

  EXPECT_THAT(client_({"FRESHET.MEMO", std::string(1025, 'n')}), HasSubstr("1024 bytes"));
  EXPECT_THAT(client_({"FRESHET.MEMO", "f", "WITHIN", "soon"}), HasSubstr("and not \"soon\""));
  EXPECT_THAT(client_({"FRESHET.STORE", token, "v", "0"}), HasSubstr("TTL"));
}

TEST_F(MemoCommandsTest, IsTurnedOffAndOnByAReload) {
  site_.cache(kFirstItem);
  site_.configure(item_rule("item:{id}"));
  site_.servers().follower().reload();
  EXPECT_THAT(client_({"FRESHET.MEMO", kFirstItem}), HasSubstr("Add [memo]"));
  rename(1);
  site_.configure(kMemo);
  site_.servers().follower().reload();
  site_.servers().sync();
  site_.cache(kSecondItem);
  EXPECT_EQ(site_.call(kFirstItem).value, "tea!");
}

TEST(MemoClusterTest, DropsTheStampsOfASlotThatHasMoved) {
  sandbox::RedisCluster cluster;
  Site site;
  site.servers().redis_url = cluster.url();
  site.serve(kMemo);
  MemoClient client(site.port());
  const auto call = [&] {
    return client.call({"f"}, {{kFirstItem}}, [&](std::size_t) { return site.sql(kFirstItem); });
  };
  ASSERT_TRUE(eventually([&] { return call().is_hit; }));
  const auto owner = [&](const std::string& key) { return cluster.owner_of(cluster.slot_of(key)); };
  const std::string key = memo::entry_key("freshet", "", "f");
  const memo::Entry entry = memo::Entry::decode(cluster.primary(owner(key)).call({"GET", key}).text).value();

  // As if the delete had gone to one node while the stamp went to another.
  site.change("update item set name = 'mug' where id = 1");
  for (const auto& [stamp, value] : entry.stamps) {
    if (cluster.primary(owner(stamp)).call({"SET", stamp, value, "NX"}).text == "OK")
      cluster.move_slot(cluster.slot_of(stamp), (owner(stamp) + 1) % cluster.shards());
  }
  site.servers().sync();
  EXPECT_TRUE(eventually([&] { return call().is_hit; }));
  EXPECT_EQ(call().value, "mug");
}

}  // namespace
}  // namespace freshet::support
