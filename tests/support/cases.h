#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>

#include "os/files.h"
#include "support/shop_tables.h"

// Each file in tests/cases is a small schema, a change that breaks log readers, and the keys that must go and stay.

namespace freshet::support {

inline const std::filesystem::path kCaseFolder = FRESHET_SOURCE_DIR "/tests/cases";

inline nlohmann::json read_case(const std::string& folder, const std::string& name) {
  return nlohmann::json::parse(os::read_file(kCaseFolder / folder / (name + ".json")));
}

/// Of the cases in `folder` that are for `engine`.
inline Keys case_names(const std::string& folder, const std::string& engine) {
  Keys names;
  for (const auto& file : std::filesystem::directory_iterator(kCaseFolder / folder)) {
    if (file.path().extension() != ".json") continue;
    if (std::ranges::count(read_case(folder, file.path().stem()).at("engines").get<Keys>(), engine) > 0)
      names.push_back(file.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

/// `run` sends statements on one new connection.
inline void play_case(const nlohmann::json& script, BaseDeployment& deployment,
                      const std::function<void(const Keys&)>& run) {
  run(script.at("setup").get<Keys>());
  std::string rules;
  for (const nlohmann::json& entry : script.at("rules")) rules += rule(entry.at("key"), entry.at("table").dump());
  deployment.follow(rules);
  for (const nlohmann::json* round = &script; round != nullptr;
       round = round->contains("then") ? &round->at("then") : nullptr) {
    const auto gone = round->at("gone").get<Keys>();
    const auto kept = round->at("kept").get<Keys>();
    deployment.put(gone);
    deployment.put(kept);
    run(round->at("change").get<Keys>());
    deployment.sync_in_process();
    EXPECT_EQ(deployment.missing(gone), gone);
    EXPECT_THAT(deployment.missing(kept), IsEmpty());
  }
}

}  // namespace freshet::support
