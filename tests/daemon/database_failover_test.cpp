#include <fmt/core.h>

#include "drivers/drivers.h"
#include "support/library.h"
#include "support/servers/listener.h"
#include "support/servers/mysql_replica.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;
using testing::Not;

/// A standby of a site's database, whichever that is.
class Spare {
 public:
  Spare(Brand brand, Site& site) : site_(site) {
    if (brand == Brand::postgres) {
      standby_ = site.postgres().postgres.make_standby();
    } else {
      replica_.emplace(brand == Brand::mariadb ? Engine::mariadb : Engine::mysql,
                       static_cast<MysqlDeployment&>(site.servers()));
    }
  }

  std::uint16_t port() const { return standby_ ? standby_->port() : replica_->port(); }

  /// It gets all that has been committed, and nothing more.
  void fall_behind() {
    if (replica_) {
      replica_->catch_up();
      replica_->pause(true);
      return;
    }
    const std::string end = site_.sql("select pg_current_wal_flush_lsn()");
    ASSERT_TRUE(eventually([&] { return value("select pg_last_wal_replay_lsn() >= '" + end + "'") == "t"; }));
    value("alter system set primary_conninfo = ''");
    value("select pg_reload_conf()");
    ASSERT_TRUE(eventually([&] { return value("select count(*) from pg_stat_wal_receiver") == "0"; }));
  }

  void promote() { replica_ ? replica_->promote() : standby_->promote(); }

  /// The old primary stays up, and so do its connections.
  void switch_over() {
    if (replica_) {
      site_.sql("set global read_only = 1");
      replica_->promote();
      return;
    }
    site_.postgres().admin("alter system set default_transaction_read_only = on");
    site_.postgres().admin("select pg_reload_conf()");
    // Once a new session has the setting, the others have been told of it.
    const std::string setting = "select reset_val from pg_settings where name = 'default_transaction_read_only'";
    ASSERT_TRUE(eventually([&] { return site_.postgres().connect()->execute(setting).text(0, 0) == "on"; }));
    standby_->promote();
  }

  /// The first value of the first row, if there is one.
  std::string value(const std::string& sql) const {
    const std::vector<db::Values> rows =
        standby_ ? postgres::Connection({.url = standby_->url("shop"), .standby = true}).execute(sql).all()
                 : mysql::Connection({.url = replica_->url()}).query(sql).rows;
    return rows.empty() ? "" : rows[0].at(0).value();
  }

 private:
  Site& site_;
  std::unique_ptr<sandbox::PostgresServer> standby_;
  std::optional<MysqlReplica> replica_;
};

std::string with_first_host(std::string url, std::uint16_t port) {
  return url.insert(url.find('@') + 1, fmt::format("127.0.0.1:{},", port));
}

class DatabaseFailover : public BrandTest {};

TEST_P(DatabaseFailover, EveryConnectionLeavesADemotedPrimaryForItsLaggingStandby) {
  Site site(GetParam(), {.own_server = true});
  BaseDeployment& servers = site.servers();
  Spare spare(GetParam(), site);
  servers.source_url = with_first_host(servers.source_url, spare.port());
  site.serve(item_rule("item:{id}", kLoadName + kUpdateName) +
             item_rule("late:{id}", kLoadName + kUpdateName + kBehind));
  const sql::Database library = patient_database(servers.source_url);
  const auto library_load = [&] {
    return library.loader("select name from item where id = 1")({.deadline = now() + kPatience});
  };
  RawClient client = site.client();

  spare.fall_behind();
  EXPECT_THAT(client.pipeline({{"SET", "item:1", "lost"}, {"SET", "late:2", "lost"}, {"FRESHET.FLUSH"}}),
              ElementsAre("OK", "OK", "OK"));
  servers.sync();
  EXPECT_EQ(client({"MGET", "item:1", "item:2"}), R"(["lost", "lost"])");
  EXPECT_EQ(library_load(), "lost");
  const Position before = library.position();

  spare.switch_over();
  EXPECT_EQ(library_load(), "tea");
  EXPECT_FALSE(library.position().covers(before));
  servers.sync();
  EXPECT_EQ(client({"MGET", "item:1", "item:2"}), R"(["tea", "pot"])");
  EXPECT_THAT(client.pipeline({{"SET", "item:1", "through"}, {"SET", "late:2", "behind"}, {"FRESHET.FLUSH"}}),
              ElementsAre("OK", "OK", "OK"));
  EXPECT_EQ(spare.value("select name from item where id = 1"), "through");
  EXPECT_EQ(spare.value("select name from item where id = 2"), "behind");
  servers.sync();
  EXPECT_EQ(client({"GET", "item:2"}), bulk("behind"));
  EXPECT_THAT(servers.follower().log(),
              testing::AllOf(HasSubstr("made read-only"), HasSubstr("failed over"), Not(HasSubstr("its own `name`"))));
}

TEST_P(DatabaseFailover, WithTwoWritableHostsNothingIsStoredVouchedForOrWrittenUntilOneIsFenced) {
  Site site(GetParam(), {.own_server = true});
  BaseDeployment& servers = site.servers();
  Spare spare(GetParam(), site);
  servers.source_url = with_first_host(servers.source_url, spare.port());
  site.serve(item_rule("item:{id}", kLoadName + kUpdateName) + item_rule("late:{id}", kUpdateName + kBehind));
  RawClient client = site.client();
  EXPECT_EQ(client({"GET", "item:1"}), bulk("tea"));
  spare.fall_behind();
  spare.promote();
  spare.value("update item set name = 'promoted' where id = 1");

  ASSERT_TRUE(servers.follower().logs("are both writable"));
  EXPECT_THAT(servers.problems(), HasSubstr("are both writable"));
  ASSERT_TRUE(eventually([&] { return servers.keys().empty(); }));
  EXPECT_THAT(
      client.pipeline({{"GET", "item:1"},
                       {"FRESHET.GET", "item:1", "LATEST"},
                       {"SET", "item:1", "lost"},
                       {"SET", "late:2", "waits"},
                       {"FRESHET.FLUSH", "300"}}),
      ElementsAre(bulk("tea"), HasSubstr("both writable"), HasSubstr("both writable"), "OK", StartsWith("-TIMEOUT")));
  EXPECT_THAT(client({"FRESHET.POSITION"}), HasSubstr("both writable"));
  const Cache library({.redis_url = servers.redis_url});
  EXPECT_EQ(library.get("item:1", [](const Miss&) { return "the library's"; }), "the library's");
  EXPECT_THAT(servers.keys(), testing::IsEmpty());

  site.crash_database();
  servers.sync();
  EXPECT_THAT(client.pipeline({{"FRESHET.FLUSH"}, {"GET", "item:1"}}), ElementsAre("OK", bulk("promoted")));
  EXPECT_EQ(spare.value("select name from item where id = 2"), "waits");
  EXPECT_EQ(servers.problems(), "");
}

TEST_P(DatabaseFailover, TwoAddressesOfOneServerAreNoSplitBrain) {
  Site site(GetParam());
  std::string url = site.servers().source_url;
  const std::size_t host = url.find('@') + 1;
  url.insert(host, url.substr(host, url.find('/', host) - host) + ",");
  db::HostSurvey survey = drivers::survey_hosts(url);
  EXPECT_TRUE(survey.has_rivals());
  EXPECT_EQ(survey.split_brain(), "");
}

INSTANTIATE_TEST_SUITE_P(On, DatabaseFailover, kEveryBrand, testing::PrintToStringParamName());

class HungHost : public BrandTest {};

TEST_P(HungHost, IsPassedOverAndNotTriedAgain) {
  Site site(GetParam());
  support::Listener silent;
  const sql::Database library = patient_database(with_first_host(site.servers().source_url, silent.port()));
  EXPECT_NO_THROW(library.position());
  silent.accept(now() + kPatience);
  EXPECT_EQ(library.loader("select name from item where id = 1")({.deadline = now() + kPatience}), "tea");
  EXPECT_THROW(silent.accept(now()), ConnectionError);
}

INSTANTIATE_TEST_SUITE_P(On, HungHost, testing::Values(Brand::postgres, Brand::mariadb),
                         testing::PrintToStringParamName());

TEST(DatabaseCrash, AStandbyIsUsedOnlyAsAReplicaUntilItIsPromoted) {
  Site site;
  BaseDeployment& servers = site.servers();
  const auto standby = site.postgres().postgres.make_standby();
  servers.source_url = with_first_host(servers.source_url, standby->port()) + "?target_session_attrs=any";
  EXPECT_EQ(postgres::Connection({.url = servers.source_url, .standby = true}).host(), 0);
  EXPECT_EQ(postgres::Connection({.url = servers.source_url}).host(), 1);
  // This holds on every host, and so is no sign of a demotion.
  site.sql("alter role app set default_transaction_read_only = on");
  site.serve(item_rule("item:{id}", kLoadName));
  RawClient client = site.client();
  EXPECT_EQ(client({"GET", "item:1"}), bulk("tea"));
  const std::string end = site.sql("select pg_current_wal_flush_lsn()");
  postgres::Connection spare({.url = standby->url("shop"), .standby = true});
  ASSERT_TRUE(eventually([&] { return spare.query("select pg_last_wal_replay_lsn() >= $1", {end}).flag(0, 0); }));

  site.crash_database();
  EXPECT_THAT(client({"GET", "item:2"}), HasSubstr("none of the URL's hosts"));
  standby->promote();
  spare.execute("update item set name = 'new'");
  servers.sync();
  EXPECT_EQ(client({"MGET", "item:1", "item:2"}), R"(["new", "new"])");
}

}  // namespace
}  // namespace freshet::support
