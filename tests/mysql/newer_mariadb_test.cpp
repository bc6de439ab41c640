#include <fmt/core.h>

#include "mysql/replication/positions.h"
#include "support/mysql_deployment.h"
#include "support/servers/rewriting_proxy.h"

namespace freshet::support {
namespace {

// Neither Debian 12 nor conda-forge has MariaDB 12. So a proxy turns the reading of a variable into a query, of the
// same length, on a table that has the newer server's value.

std::string url_through(const RewritingProxy& proxy, MysqlDeployment& shop) {
  const std::string login = shop.source_url.substr(0, shop.source_url.rfind('@'));
  return fmt::format("{}@127.0.0.1:{}/shop?ssl-mode=disabled", login, proxy.port());
}

TEST(NewerMariaDb, EveryWordForReadOnlyIsADemotion) {
  MysqlDeployment shop(Engine::mariadb);
  shop.sql("create table ro (v varchar(20)); insert into ro values ('OFF')");
  const RewritingProxy proxy(shop.server().port(),
                             RewritingProxy::replacing("@@global.read_only", "(select v from ro)"));
  mysql::Connection connection({.url = url_through(proxy, shop)});
  EXPECT_GT(mysql::Positions(connection).barrier().offset, 0);
  for (const std::string word : {"ON", "NO_LOCK", "NO_LOCK_NO_ADMIN", "1"}) {
    shop.sql("update ro set v = '" + word + "'");
    EXPECT_THAT([&] { mysql::Positions(connection).barrier(); },
                testing::ThrowsMessage<ConnectionError>(HasSubstr("is read-only")))
        << word;
  }
}

TEST(NewerMariaDb, ABinlogInInnoDbIsRefusedWithItsCause) {
  MysqlDeployment shop(Engine::mariadb);
  shop.sql(kShopTables +
           "create table as_12_3 select variable_name, variable_value from information_schema.global_variables;"
           "insert into as_12_3 values ('binlog_storage_engine', '')");
  const RewritingProxy proxy(shop.server().port(),
                             RewritingProxy::replacing("show global variables", "select * from as_12_3"));
  shop.source_url = url_through(proxy, shop);
  shop.configure(kShopRules);
  shop.succeed({"check"});

  shop.sql("update as_12_3 set variable_value = 'innodb' where variable_name = 'binlog_storage_engine'");
  for (const std::string command : {"check", "setup", "run", "sync"}) {
    const os::Finished finished = shop.freshet({command});
    EXPECT_NE(finished.status, 0) << command;
    EXPECT_THAT(finished.out + finished.err, HasSubstr("binlog_storage_engine is innodb")) << command;
  }
}

}  // namespace
}  // namespace freshet::support
