#include <fmt/core.h>

#include "support/gateway/write_behind.h"

namespace freshet::support {
namespace {

class DeadLetters : public testing::Test {
 protected:
  void SetUp() override {
    site.sql(
        "insert into item select n, 'new' from generate_series(3, 6) n;"
        "alter table item add constraint small check (name not like '5%')");
    site.serve(item_rule("item:{id}", site.upsert_name() + kDeleteItem + kBehind));
  }

  /// Each is in a batch of its own.
  void flush_each(const std::vector<Keys>& writes) {
    RawClient client = site.client();
    for (const Keys& write : writes) {
      const bool refused = write.back().starts_with('5');
      ASSERT_THAT(client.pipeline({write, {"FRESHET.FLUSH"}}).back(), StartsWith(refused ? "-DEADLETTER" : "OK"));
    }
  }

  std::string rows_once_flushed() {
    EXPECT_EQ(site.client()({"FRESHET.FLUSH"}), "OK");
    return site.sql("select string_agg(id || '=' || name, ' ' order by id) from item");
  }

  Site site;
  BaseDeployment& servers = site.servers();
};

TEST_F(DeadLetters, ARetrySkipsAWriteThatALaterOneHasSuperseded) {
  flush_each({{"SET", "item:1", "500"},
              {"SET", "item:2", "500"},
              {"SET", "item:3", "500"},
              {"SET", "item:4", "500"},
              {"SET", "item:5", "earlier"},
              {"SET", "item:5", "500"},
              {"SET", "item:1", "7"},
              {"DEL", "item:2"},
              {"SET", "item:3", "501"},
              {"SET", "item:6", "other"}});
  site.sql("alter table item drop constraint small");
  Site::Sql holder = hold_flusher(site);
  EXPECT_EQ(site.client()({"SET", "item:4", "pending"}), "OK");
  const std::string said = servers.succeed({"dead-letters", "retry", "--all"});
  for (const int id : {1, 2, 3, 4})
    EXPECT_THAT(said, HasSubstr(fmt::format(R"(a later write to "item:{}" has superseded it)", id)));
  EXPECT_THAT(said, HasSubstr("Put 2 writes at the end"));
  holder = nullptr;
  const std::string rows = "1=7 3=501 4=pending 5=500 6=other";
  EXPECT_EQ(rows_once_flushed(), rows);

  EXPECT_THAT(servers.succeed({"dead-letters", "retry", "--all", "--force"}), HasSubstr("Put 0 writes at the end"));
  EXPECT_EQ(rows_once_flushed(), rows);
  EXPECT_EQ(servers.freshet({"dead-letters", "drop", "--all", "--force"}).status, 2);
  EXPECT_EQ(servers.succeed({"dead-letters", "drop", "--all"}), "Dropped 4 dead letters.\n");
  EXPECT_EQ(backlog_of(site).at("bytes"), 0);
  EXPECT_EQ(site.redis({"EXISTS", "freshet:freshet:{behind:0}:latest"}), "0");
}

TEST_F(DeadLetters, ARetryDoesNotGuessWhereALaterWriteMayHaveLeftNoRecord) {
  const auto expect_doubt = [&](const std::string& key) {
    const os::Finished retry = servers.freshet({"dead-letters", "retry", "--all"});
    EXPECT_EQ(retry.status, 1);
    EXPECT_THAT(retry.out, testing::AllOf(HasSubstr(bulk(key) + " may have superseded it"), HasSubstr("Put 0 writes")));
  };
  flush_each({{"SET", "item:1", "500"}});
  // All that a flusher of the first release leaves of a write.
  const std::string stream = "freshet:freshet:{behind:0}:stream";
  RawClient(servers.redis.port())
      .pipeline({{"MULTI"},
                 {"XADD", stream, "*", "g", "g", "k", "item:1", "w", "S7"},
                 {"XTRIM", stream, "MAXLEN", "0"},
                 {"EXEC"}});
  expect_doubt("item:1");
  flush_each({{"SET", "item:6", "other"}});
  expect_doubt("item:1");
  servers.succeed({"dead-letters", "drop", "--all"});

  flush_each({{"SET", "item:2", "500"}, {"SET", "item:3", "500"}, {"SET", "item:3", "known"}});
  site.redis({"SAVE"});
  flush_each({{"SET", "item:2", "forgotten"}});
  servers.redis.kill();
  servers.redis.start();
  site.postgres().reconnect();
  site.sql("alter table item drop constraint small");
  EXPECT_TRUE(eventually([&] { return site.client()({"FRESHET.FLUSH"}) == "OK"; }));
  expect_doubt("item:2");
  EXPECT_EQ(rows_once_flushed(), "1=tea 2=forgotten 3=known 4=new 5=new 6=other");
  EXPECT_THAT(servers.succeed({"dead-letters", "retry", "--all", "--force"}), HasSubstr("Put 1 write at the end"));
  EXPECT_EQ(rows_once_flushed(), "1=tea 2=500 3=known 4=new 5=new 6=other");
}

}  // namespace
}  // namespace freshet::support
