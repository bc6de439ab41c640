#include "lab_run.h"
#include "support/deployment.h"
#include "support/mysql_deployment.h"

namespace freshet::support {
namespace {

void expect_known_outcomes(const nlohmann::json& report) {
  EXPECT_EQ(outcomes_in(report), kKnownOutcomes);
  Keys races = field_of_each(report.at("races"), "race");
  races.erase(std::ranges::unique(races).begin(), races.end());
  EXPECT_EQ(races, kRaceNames);
  EXPECT_EQ(report.at("races").at(0).size(), 3);
  EXPECT_EQ(report.at("load"), nlohmann::json::array());
  EXPECT_EQ(report.at("skipped"), nlohmann::json::array());
}

TEST(LabRaces, EachStrategyFailsWhereItIsKnownToOnPostgres) {
  expect_known_outcomes(lab_json({"--races-only"}));
}

TEST(LabRaces, EachStrategyFailsWhereItIsKnownToOnMariaDb) {
  if (!is_installed(Engine::mariadb)) GTEST_SKIP() << "The server is not installed.";
  expect_known_outcomes(lab_json({"--races-only", "--mysql"}));
}

TEST(LabRaces, ExplainsOneStepByStep) {
  const os::Finished finished = run_lab(on_servers_of(Deployment(), {"--explain", "slow-reader", "delete-after"}));
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(finished.out, testing::EndsWith(R"(
                                      Redis  database
  1  The key is not cached            -      0
  2  Reader misses, and loads 0       -      0
  3  Writer commits 1                 -      1
  4  Writer deletes the key           -      1
  5  Reader stores and returns 0      0      1
  6  Next reader hits, and returns 0  0      1           <- stale
  7  All is quiet                     0      1
  8  Next reader hits, and returns 0  0      1           <- stale

stale-until-ttl: A read was still old once all was quiet.
)"));
}

}  // namespace
}  // namespace freshet::support
