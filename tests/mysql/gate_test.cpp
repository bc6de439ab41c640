#include <fmt/core.h>

#include "sandbox/commit_hold.h"
#include "support/labels.h"
#include "support/mysql_deployment.h"

namespace freshet::support {
namespace {

/// A commit that is in the log but that no other session can see, since it waits for a replica that does not exist.
class SemiSyncCommit {
 public:
  static Keys server_arguments(bool mariadb) {
    return sandbox::SemiSyncWait::server_arguments(mariadb ? mysql::Flavour::mariadb : mysql::Flavour::mysql);
  }

  SemiSyncCommit(MysqlDeployment& shop, const std::string& statement) : wait_(shop.server()), writer_(shop.connect()) {
    wait_.hold();
    writer_->send(statement);
    if (!eventually([this] { return wait_.is_holding(); })) throw Error("the commit was not held");
  }

  void release() {
    wait_.release();
    writer_->receive();
  }

 private:
  sandbox::SemiSyncWait wait_;
  std::unique_ptr<mysql::Connection> writer_;
};

class BinlogGate : public EngineTest {
 protected:
  /// Caches the row as a reader would see it now, and shows that the follower neither drops it nor vouches for it.
  static void expect_old_row_to_stay(MysqlDeployment& shop) {
    shop.expect_sync_to_time_out("of log behind", "500ms");
    shop.cache().call({"SET", "item:1", shop.value("select qty from item where id = 1")});
    shop.expect_sync_to_time_out();
    EXPECT_EQ(shop.cache().call({"GET", "item:1"}).text, "10");
  }
};

LABEL_TEST({tsan}, Engine::mariadb);
TEST_P(BinlogGate, DropsTheOldRowThatAReaderCachedWhileItsCommitWasHeld) {
  MysqlDeployment shop(GetParam(), {.arguments = SemiSyncCommit::server_arguments(is_mariadb())});
  shop.follow_shop();
  const std::string tag = GetParam() == Engine::mysql_with_gtids ? "set gtid_next = 'AUTOMATIC:my_tag';" : "";
  for (const bool restart : {false, true}) {
    shop.gone_after("update item set qty = 10 where id = 1", {"item:2"});
    SemiSyncCommit commit(shop, (restart ? tag : "") + "update item set qty = 11 where id = 1");
    if (restart) {
      shop.follower().kill();
      shop.start();
      ASSERT_TRUE(shop.follower().logs("following the log"));
    }
    expect_old_row_to_stay(shop);
    commit.release();
    shop.sync();
    EXPECT_THAT(shop.keys(), ElementsAre("item:2"));
  }

  // A first start has no log to replay, so it may not begin while a commit is held.
  shop.stop();
  shop.cache().call({"FLUSHALL"});
  shop.sql("update item set qty = 10 where id = 1");
  SemiSyncCommit commit(shop, "update item set qty = 11 where id = 1");
  shop.start();
  ASSERT_TRUE(eventually([&] { return !shop.value("select is_used_lock('freshet:freshet')").empty(); }));
  shop.expect_sync_to_time_out("timed out", "500ms");
  shop.put({"item:1"});
  commit.release();
  shop.sync();
  EXPECT_THAT(shop.keys(), IsEmpty());
}

TEST_P(BinlogGate, StaysShutWhenTheLogGoesOnToANewFile) {
  MysqlDeployment shop(GetParam(), {.arguments = SemiSyncCommit::server_arguments(is_mariadb())});
  shop.follow_shop();
  const auto play = [&](const std::string& before, const std::string& sku, const std::function<void()>& meanwhile) {
    SCOPED_TRACE(before);
    shop.gone_after("update item set qty = 10, sku = 'a' where id = 1", {});
    // It looks only once all has happened.
    shop.follower().process().signal(SIGSTOP);
    shop.sql(before);
    SemiSyncCommit commit(shop, fmt::format("update item set qty = 11, sku = {} where id = 1", sku));
    meanwhile();
    shop.follower().process().signal(SIGCONT);
    expect_old_row_to_stay(shop);
    commit.release();
    shop.sync();
    EXPECT_THAT(shop.keys(), IsEmpty());
  };
  play("set global max_binlog_size = 4096", "repeat('x', 5000)", [] {});
  if (!is_mariadb()) return;
  shop.sql("set global max_binlog_size = default");

  // The checkpoint for the file before waits for InnoDB to flush its log, and so can come behind a commit that is held.
  play("set global innodb_flush_log_at_timeout = 600; update other set qty = qty + 1; flush binary logs", "'b'", [&] {
    shop.sql("set global innodb_flush_log_at_timeout = 1");
    const std::string file = shop.value("show master status");
    const auto is_checkpoint = [&file](const db::Values& event) { return event[5] == file; };
    ASSERT_TRUE(eventually(
        [&] { return std::ranges::any_of(shop.sql("show binlog events in '" + file + "'").rows, is_checkpoint); }));
  });
}

TEST_P(BinlogGate, HoldsTheKeysOfAnXaTransactionUntilItCommitsAlsoAcrossARestart) {
  MysqlDeployment shop(GetParam());
  shop.follow_shop();
  const auto writer = shop.connect();
  const auto prepare = [&](int qty) {
    writer->query(fmt::format(
        "xa start 'a', 'b', 7; update item set qty = {} where id = 1; xa end 'a', 'b', 7; xa prepare 'a', 'b', 7",
        qty));
    EXPECT_THAT(shop.gone_after("update other set qty = qty + 1", kShopKeys), ElementsAre("other:1"));
    shop.put(kShopKeys);
  };
  prepare(11);
  writer->query("xa rollback 'a', 'b', 7");
  shop.sync();
  EXPECT_THAT(shop.missing(kShopKeys), IsEmpty());

  // The id is prepared again at once, and so is listed as prepared when the follower gets to its first commit.
  prepare(12);
  shop.follower().process().signal(SIGSTOP);
  writer->query(
      "xa commit 'a', 'b', 7; xa start 'a', 'b', 7; update item set qty = 0 where id = 2; xa end 'a', 'b', 7; xa "
      "prepare 'a', 'b', 7");
  shop.follower().process().signal(SIGCONT);
  shop.sync();
  EXPECT_THAT(shop.missing(kShopKeys), ElementsAre("item:1"));

  shop.follower().kill();
  shop.start();
  shop.sync();
  EXPECT_THAT(shop.missing({"item:2"}), IsEmpty());
  writer->query("xa commit 'a', 'b', 7");
  shop.sync();
  EXPECT_THAT(shop.missing({"item:2", "item:1:lock"}), ElementsAre("item:2"));
  EXPECT_THAT(shop.follower().log(), HasSubstr("prepared before the follower started"));
  expect_exact_following(shop);
}

INSTANTIATE_TEST_SUITE_P(On, BinlogGate, kEveryGate, testing::PrintToStringParamName());

class MarkerGate : public EngineTest {};

// A session that has chosen to be anonymous counts as a commit under way for as long as it likes.
TEST_P(MarkerGate, CommitsARowOnlyWhileTheServerIsNeverQuiet) {
  MysqlDeployment shop(GetParam());
  shop.follow_shop();
  const auto commits = [&] { return shop.sql("select coalesce(sum(commits), 0) from freshet_gate").number(0, 0); };
  const auto busy = shop.connect();
  busy->query("set gtid_next = 'ANONYMOUS'; begin");
  expect_exact_following(shop);
  const std::uint64_t made = commits();
  EXPECT_GT(made, 0);
  shop.sync();
  shop.sync();
  EXPECT_LE(commits(), made + 1) << "one marker called for the next";

  shop.sql("delete from freshet_gate; revoke insert on *.* from app");
  shop.stop();
  EXPECT_THAT(shop.freshet({"run"}).err,
              HasSubstr("GRANT CREATE, DROP, SELECT, INSERT, UPDATE ON `shop`.`freshet_gate`"));
}

TEST_P(MarkerGate, PassesCommitsOnAServerThatPreparesNoMoreStatements) {
  MysqlDeployment shop(GetParam(), {.arguments = Keys{"--max-prepared-stmt-count=0"}});
  shop.follow_shop();
  expect_exact_following(shop);
}

INSTANTIATE_TEST_SUITE_P(On, MarkerGate, testing::Values(Engine::mysql), testing::PrintToStringParamName());

class GtidGate : public EngineTest {};

TEST_P(GtidGate, IsNotHeldUpByALongTransactionFromAnotherSource) {
  MysqlDeployment shop(GetParam());
  shop.follow_shop();
  const auto applier = shop.connect();
  applier->query(
      "set gtid_next = 'ff112233-4455-6677-8899-aabbccddee00:far:3000000000'; begin; update item set qty = 0 where id "
      "= 9");
  shop.sql("set gtid_next = 'AUTOMATIC:near'");
  expect_exact_following(shop);
  applier->query("commit");
  shop.sync();
  EXPECT_THAT(shop.missing(kShopKeys), ElementsAre("item:2", "item:9"));
  EXPECT_THAT(shop.sql("show tables like 'freshet%'").rows, IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(On, GtidGate, testing::Values(Engine::mysql_with_gtids), testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
