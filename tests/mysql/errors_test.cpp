#include <fmt/core.h>
#include <gmock/gmock.h>

#include "mysql/client/error_packet.h"
#include "support/mysql_deployment.h"

namespace freshet::support {
namespace {

class ServerErrors : public EngineTest {};

/// The code of the SqlError that `work` throws, or zero.
template <class Work>
unsigned error_code_of(const Work& work) {
  try {
    work();
    return 0;
  } catch (const mysql::SqlError& error) {
    return error.code();
  }
}

TEST_P(ServerErrors, AreNotTakenForASignal) {
  MysqlDeployment shop(GetParam());
  shop.sql("create table pair (id int primary key); insert into pair values (1), (2)");
  const auto one = shop.connect();
  const auto other = shop.connect();
  EXPECT_EQ(error_code_of([&] { one->query("select * from absent"); }), 1146);
  EXPECT_EQ(error_code_of([&] { one->query("select absent from pair"); }), 1054);

  one->query("begin; delete from pair where id = 1");
  other->query("begin; delete from pair where id = 2");
  one->send("delete from pair where id = 2");
  other->send("delete from pair where id = 1");
  EXPECT_THAT((std::array{error_code_of([&] { one->receive(); }), error_code_of([&] { other->receive(); })}),
              testing::UnorderedElementsAre(0, mysql::kDeadlock));
  other->query("rollback");

  const auto kill_itself = [&] {
    // MySQL first calls the statement interrupted.
    error_code_of([&] { one->query(fmt::format("kill {}", one->id())); });
    one->query("select 1");
  };
  EXPECT_THROW(kill_itself(), ConnectionError);
}

INSTANTIATE_TEST_SUITE_P(On, ServerErrors, kBothServers, testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
