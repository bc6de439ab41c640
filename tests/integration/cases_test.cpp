#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "sandbox/files.h"
#include "support/shop.h"

// Each file in tests/cases is a small schema, a change that breaks log readers, and the keys that must go and stay.

namespace freshet::support {
namespace {

const std::filesystem::path kCaseFolder = FRESHET_SOURCE_DIR "/tests/cases";

std::vector<std::string> case_names() {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(kCaseFolder)) {
    if (file.path().extension() == ".json") names.push_back(file.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

void play_round(Deployment& deployment, const nlohmann::json& round) {
  const auto gone = round.at("gone").get<Keys>();
  const auto kept = round.at("kept").get<Keys>();
  deployment.put(gone);
  deployment.put(kept);
  const auto connection = deployment.connect();
  connection->execute("reset all");
  for (const nlohmann::json& statement : round.at("change")) connection->execute(statement);
  deployment.sync();
  EXPECT_EQ(deployment.missing(gone), gone);
  EXPECT_THAT(deployment.missing(kept), IsEmpty());
}

class Case : public testing::TestWithParam<std::tuple<std::string, bool>> {};

TEST_P(Case, DropsAndKeepsItsKeys) {
  const auto& [name, superuser] = GetParam();
  const auto script = nlohmann::json::parse(sandbox::read_file(kCaseFolder / (name + ".json")));
  Deployment deployment({.postgres = {.settings = script.value("server_options", Keys())}, .superuser = superuser});
  for (const nlohmann::json& statement : script.at("setup")) deployment.sql(statement);
  std::string rules;
  for (const nlohmann::json& entry : script.at("rules")) rules += rule(entry.at("key"), entry.at("table").dump());
  deployment.follow(rules);
  play_round(deployment, script);
  if (script.contains("then")) play_round(deployment, script.at("then"));
}

INSTANTIATE_TEST_SUITE_P(Cases, Case, testing::Combine(testing::ValuesIn(case_names()), testing::Bool()),
                         [](const auto& test) {
                           std::string name = std::get<0>(test.param);
                           std::ranges::replace(name, '-', '_');
                           return name + (std::get<1>(test.param) ? "_as_superuser" : "_as_owner");
                         });

}  // namespace
}  // namespace freshet::support
