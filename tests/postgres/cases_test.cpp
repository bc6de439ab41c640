#include "support/cases.h"

#include "support/deployment.h"
#include "support/labels.h"

namespace freshet::support {
namespace {

class Case : public testing::TestWithParam<std::tuple<std::string, bool>> {};

// Each run plays half of the ways.
LABEL_SUITE({tsan, no_asan}, /*superuser=*/false);
LABEL_SUITE({quick}, /*superuser=*/true);
TEST_P(Case, DropsAndKeepsItsKeys) {
  const auto& [name, superuser] = GetParam();
  const nlohmann::json script = read_case("postgres", name);
  Deployment deployment({.postgres = {.settings = script.value("server_options", Keys())}, .superuser = superuser});
  play_case(script, deployment, [&](const Keys& statements) {
    const auto connection = deployment.connect();
    connection->execute("reset all");
    for (const std::string& statement : statements) connection->execute(statement);
  });
}

INSTANTIATE_TEST_SUITE_P(Cases, Case,
                         testing::Combine(testing::ValuesIn(case_names("postgres", "postgres")), testing::Bool()),
                         [](const auto& test) {
                           std::string name = std::get<0>(test.param);
                           std::ranges::replace(name, '-', '_');
                           return name + (std::get<1>(test.param) ? "_as_superuser" : "_as_owner");
                         });

}  // namespace
}  // namespace freshet::support
