#include "support/mysql/newer_mysql.h"

#include "support/mysql/followed_shop.h"
#include "support/servers/mysql_replica.h"

namespace freshet::support {
namespace {

const std::string kCratesAndPieces =
    "create table hall (id int primary key);"
    "create table crate (id int primary key, hall int, foreign key (hall) references hall (id) on delete cascade);"
    "create table piece (id int primary key, crate int, up int, hall int,"
    " foreign key (crate) references crate (id) on delete cascade on update cascade,"
    " foreign key (up) references piece (id) on delete cascade,"
    " foreign key (hall) references hall (id) on delete set null);"
    "insert into hall values (1), (2), (3), (4); insert into crate values (1, 1), (2, 2), (3, 2);"
    "insert into piece values (1, 1, null, null), (2, null, 1, null), (3, null, 2, null), (4, 2, null, null),"
    " (5, null, null, 3), (6, 3, null, null)";

TEST_F(NewerMySql, ACascadeDropsJustTheKeysOfItsLoggedRows) {
  const ScopedVariable newer = use_newer();
  MysqlDeployment shop(Engine::mysql, {.arguments = Keys()});
  shop.sql(kCratesAndPieces);
  EXPECT_THAT(FollowedShop(shop, rule("piece:{id}", "'piece'")).schema()->lineages, IsEmpty());
  shop.follow(rule("piece:{id}", "'piece'") + rule("twice:{id}", "{ table = 'piece', via = 'select :id as id' }"));
  EXPECT_THAT(shop.succeed({"check"}), Not(HasSubstr("each DELETE")));

  const Keys cached{"piece:1", "piece:2", "piece:3", "piece:4", "piece:5", "piece:6"};
  const int scans = shop.scans();
  EXPECT_THAT(shop.gone_after("delete from hall where id = 4", cached), IsEmpty());
  EXPECT_THAT(shop.gone_after("delete from hall where id = 1", cached), ElementsAre("piece:1", "piece:2", "piece:3"));
  EXPECT_THAT(shop.gone_after("delete from hall where id = 3", cached), ElementsAre("piece:5"));
  EXPECT_THAT(shop.gone_after("update crate set id = 7 where id = 2", cached), ElementsAre("piece:4"));
  EXPECT_EQ(shop.scans(), scans);
  EXPECT_EQ(shop.gone_after("set binlog_format = statement; delete from crate where id = 3", cached), cached);
}

TEST_F(NewerMySql, CascadesThatAreLeftToInnoDbAreMadeUp) {
  const ScopedVariable newer = use_newer();
  MysqlDeployment shop(Engine::mysql, {.arguments = Keys{"--innodb-native-foreign-keys=ON"}});
  shop.sql(kCratesAndPieces);
  FollowedShop followed(shop, rule("piece:{id}", "'piece'"));
  const db::Ancestors above = followed.ancestors({"6"});
  EXPECT_THAT(ancestors_of(followed.changes_of("delete from crate where id = 3"), model::Change::Kind::remove),
              testing::AllOf(Not(IsEmpty()), testing::Each(testing::AnyOfArray(above.value()))));
}

TEST_F(NewerMySql, CascadesThatAnOlderSourceLeftOutAreMadeUp) {
  // The newer replica has TLS and GTIDs by default.
  MysqlDeployment shop(Engine::mysql_with_gtids, {.arguments = kTlsOnMysql});
  shop.sql(kCratesAndPieces);
  const ScopedVariable newer = use_newer();
  MysqlReplica replica(Engine::mysql_with_gtids, shop);
  mysql::Connection({.url = replica.url()}).query("set global read_only = 0");
  shop.source_url = replica.url();
  shop.follow(rule("piece:{id}", "'piece'"));
  shop.put({"piece:3"});
  shop.sql("delete from hall where id = 1");
  replica.catch_up();
  shop.sync();
  EXPECT_THAT(shop.keys(), IsEmpty());
  shop.follower().stop();
}

}  // namespace
}  // namespace freshet::support
