#include "support/cases.h"

#include "support/mysql_deployment.h"

namespace freshet::support {
namespace {

class BinlogCase : public testing::TestWithParam<std::tuple<std::string, Engine>> {};

TEST_P(BinlogCase, DropsAndKeepsItsKeys) {
  const auto& [name, engine] = GetParam();
  if (!is_installed(engine)) GTEST_SKIP() << "The server is not installed.";
  const nlohmann::json script = read_case("mysql", name);
  MysqlDeploymentOptions options;
  if (script.contains("server_options")) options.arguments = script.at("server_options").get<Keys>();
  MysqlDeployment deployment(engine, options);
  play_case(script, deployment, [&](const Keys& statements) {
    const auto connection = deployment.connect();
    connection->query("set time_zone = default");
    for (const std::string& statement : statements) connection->query(statement);
  });
  EXPECT_THAT(deployment.follower().log(), AllOf(Not(HasSubstr("warning")), Not(HasSubstr("error"))));
}

std::string name_binlog_case(const testing::TestParamInfo<BinlogCase::ParamType>& test) {
  std::string name = std::get<0>(test.param);
  std::ranges::replace(name, '-', '_');
  return name + "_" + testing::PrintToString(std::get<1>(test.param));
}

INSTANTIATE_TEST_SUITE_P(First, BinlogCase,
                         testing::Combine(testing::ValuesIn(case_names("mysql", "mariadb")),
                                          testing::Values(Engine::mariadb)),
                         name_binlog_case);
INSTANTIATE_TEST_SUITE_P(Second, BinlogCase,
                         testing::Combine(testing::ValuesIn(case_names("mysql", "mysql")),
                                          testing::Values(Engine::mysql)),
                         name_binlog_case);

}  // namespace
}  // namespace freshet::support
