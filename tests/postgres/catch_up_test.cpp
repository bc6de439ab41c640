#include "postgres/replication/catch_up.h"

#include "postgres/client/syntax.h"
#include "support/held_commit.h"
#include "support/labels.h"
#include "support/shop.h"

namespace freshet::support {
namespace {

LABEL_FILE({tsan});

/// Its follower has been stopped, and will find the first commit since then overdue.
class FarBehind : public Shop {
 public:
  explicit FarBehind(const DeploymentOptions& options = {}) : Shop(options) {
    sql("create table filler (n int); insert into item select g, 's', 0 from generate_series(100, 5000) g");
    follow(kShopRules);
    stop();
    put(kShopKeys);
    sql("update item set qty = qty + 1 where id = 5000");
    sql("select pg_sleep(0.1)");
  }

  void write_log(std::uint64_t bytes) {
    const auto end = [this] { return postgres::parse_lsn(value("select pg_current_wal_flush_lsn()")); };
    for (const model::Offset goal = end() + bytes; end() < goal;) {
      sql("insert into filler values (1)");
      admin("select pg_switch_wal()");
    }
  }

  /// Changes item:1 and item:9, and many rows between.
  void write_backlog() {
    sql("update item set qty = qty + 1 where id = 1");
    sql("update item set qty = qty + 1 where id >= 100");
    write_log(2 * postgres::kLeastBacklog);
    sql("delete from item where id = 9");
  }

  /// Reads the backlog as a follower would, and returns why that gave up, if it did.
  std::string catch_up_within(const postgres::CatchUpLimits& limits) {
    postgres::CatchUp backlog({.url = source_url}, "freshet", limits);
    if (!backlog.begin(postgres::parse_lsn(value("select max(confirmed_flush_lsn) from pg_replication_slots"
                                                 " where not temporary"))))
      return "it does not pay";
    try {
      for (postgres::Decoder decoder; backlog.read(decoder, now() + Millis(20));) decoder.take();
    } catch (const Error& error) {
      return error.what();
    }
    return {};
  }

  void expect_backlog_applied() {
    sync();
    EXPECT_THAT(missing(kShopKeys), ElementsAre("item:1", "item:9"));
    EXPECT_THAT(follower().log(), Not(HasSubstr("purging")));
    EXPECT_TRUE(eventually([this] { return value("select count(*) from pg_replication_slots") == "1"; }));
  }
};

TEST(CatchUp, DeletesExactlyWhatChangedOverSeveralChunks) {
  FarBehind shop({.superuser = false});
  const Keys many = numbered_keys("item:", 100, 4000);
  shop.put(many);
  const auto straddler = shop.connect();
  straddler->execute("begin; update other set qty = qty + 1 where id = 1");
  const auto unfinished = shop.connect();
  unfinished->execute("begin; update item set qty = qty + 1 where id = 2");
  shop.write_backlog();
  shop.write_log(postgres::kSmallestChunk);
  straddler->execute("commit");
  shop.write_log(1);

  shop.start();
  shop.sync();
  EXPECT_THAT(shop.follower().log(),
              AllOf(HasSubstr("catching up on"), Not(HasSubstr("streaming the")), Not(HasSubstr("purging"))));
  EXPECT_EQ(shop.missing(many).size(), many.size());
  EXPECT_THAT(shop.missing(kShopKeys), ElementsAre("item:1", "item:9", "other:1"));

  shop.put(kShopKeys);
  unfinished->execute("commit");
  shop.sync();
  EXPECT_THAT(shop.missing(kShopKeys), ElementsAre("item:2"));
  EXPECT_TRUE(eventually([&] { return shop.value("select count(*) from pg_replication_slots") == "1"; }));
}

TEST(CatchUp, SeesATruncateInTheBacklog) {
  FarBehind shop;
  shop.write_backlog();
  shop.sql("truncate other");
  shop.write_log(1);
  shop.start();
  shop.sync();
  EXPECT_THAT(shop.follower().log(), HasSubstr("catching up on"));
  EXPECT_THAT(shop.missing(kShopKeys), ElementsAre("item:1", "item:9", "other:1"));
}

TEST(CatchUp, LosesNothingWhenItIsKilled) {
  FarBehind shop;
  shop.write_backlog();
  shop.start();
  ASSERT_TRUE(shop.follower().logs("catching up on"));
  shop.follower().kill();
  shop.start();
  shop.expect_backlog_applied();
}

TEST(CatchUp, StreamsIfNoSlotIsFree) {
  FarBehind shop({.postgres = {.settings = {"max_replication_slots=1"}}});
  shop.write_backlog();
  shop.start();
  shop.expect_backlog_applied();
  EXPECT_THAT(shop.follower().log(), HasSubstr("streaming the backlog, since"));
}

TEST(CatchUp, StreamsIfTheSlotIsCloseToBeingLost) {
  FarBehind shop;
  shop.write_backlog();
  shop.admin("alter system set max_slot_wal_keep_size = '16MB'");
  shop.admin("select pg_reload_conf()");
  ASSERT_TRUE(eventually([&] { return shop.value("show max_slot_wal_keep_size") == "16MB"; }));
  shop.start();
  shop.expect_backlog_applied();
  EXPECT_THAT(shop.follower().log(), Not(HasSubstr("catching up on")));
}

TEST(CatchUp, StreamsTheRestIfTheServerGivesUp) {
  FarBehind shop;
  shop.admin("alter role app set work_mem = '64kB'; alter role app set temp_file_limit = '64kB'");
  shop.write_backlog();
  shop.start();
  shop.expect_backlog_applied();
  EXPECT_THAT(shop.follower().log(), AllOf(HasSubstr("streaming the rest"), HasSubstr("temp_file_limit")));
}

TEST(CatchUp, GivesUpAfterAChunkThatIsTooLargeOrTooSlow) {
  FarBehind shop;
  shop.write_backlog();
  shop.write_log(postgres::kSmallestChunk);
  EXPECT_EQ(shop.catch_up_within({}), "");
  EXPECT_THAT(shop.catch_up_within({.chunk_bytes = 1000}), HasSubstr("a chunk came to"));

  // Decoding cannot go on without this table.
  shop.sql("begin; lock table pg_publication_rel");
  EXPECT_THAT(shop.catch_up_within({.chunk_wait = Millis(100)}), HasSubstr("too long over a chunk"));
  shop.sql("rollback");
  EXPECT_TRUE(eventually([&] { return shop.value("select count(*) from pg_replication_slots") == "1"; }));
}

TEST(CatchUp, AwaitsACommitThatIsNotVisibleYet) {
  FarBehind shop({.postgres = {.settings = HeldCommit::kHoldingSettings}});
  HeldCommit commit(shop, "update other set qty = 11 where id = 1");
  shop.write_backlog();
  shop.start();
  ASSERT_TRUE(shop.follower().logs("catching up on"));
  ASSERT_TRUE(eventually([&] { return !shop.missing({"item:9"}).empty(); }));
  shop.put(kShopKeys);
  commit.release();
  shop.sync();
  EXPECT_THAT(shop.missing(kShopKeys), ElementsAre("other:1"));
}

TEST(CatchUp, ANewLeaderEndsOnlyTheCopiesThatFollowersLeft) {
  FarBehind shop;
  const auto copy_slot = [&](const std::string& prefix) {
    auto connection = shop.connect();
    connection->query("select pg_copy_logical_replication_slot('freshet', ($1 || pg_backend_pid())::name, true)",
                      {prefix});
    return connection;
  };
  const auto paused_leader = copy_slot("freshet_catch_up_");
  const auto bystander = copy_slot("freshet_dry_run_");
  shop.start();
  EXPECT_TRUE(eventually([&] {
    return shop.value(
               "select string_agg(rtrim(slot_name, '0123456789'), ' ' order by slot_name)"
               " from pg_replication_slots") == "freshet freshet_dry_run_";
  }));
}

}  // namespace
}  // namespace freshet::support
