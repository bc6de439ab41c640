#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/base_deployment.h"

namespace freshet::support {

inline os::Finished run_lab(Keys arguments) {
  arguments.insert(arguments.begin(), {FRESHET_BINARY, "lab"});
  return os::run_program({.arguments = std::move(arguments)}, 10 * kPatience);
}

inline Keys on_servers_of(const BaseDeployment& shop, Keys arguments) {
  arguments.insert(arguments.end(), {"--source", shop.source_url, "--redis", shop.redis_url});
  return arguments;
}

/// Of a run that must succeed.
inline nlohmann::json lab_json(Keys arguments) {
  arguments.emplace_back("--json");
  const os::Finished finished = run_lab(std::move(arguments));
  if (finished.status != 0) throw Error("freshet lab failed: " + finished.err);
  return nlohmann::json::parse(finished.out);
}

inline Keys field_of_each(const nlohmann::json& rows, const char* field) {
  Keys values;
  values.reserve(rows.size());
  for (const nlohmann::json& row : rows) values.push_back(row.at(field).get<std::string>());
  return values;
}

/// For each strategy, a letter for each race: fresh, briefly stale, stale until the TTL, lost, or not applicable.
inline std::map<std::string, std::string> outcomes_in(const nlohmann::json& report) {
  const std::map<std::string, char> letters{
      {"fresh", '.'}, {"stale-briefly", 'b'}, {"stale-until-ttl", 'T'}, {"write-lost", 'L'}, {"not-applicable", '-'}};
  std::map<std::string, std::string> outcomes;
  for (const nlohmann::json& row : report.at("races")) {
    outcomes[row.at("strategy").get<std::string>()] += letters.at(row.at("outcome").get<std::string>());
  }
  return outcomes;
}

inline const Keys kRaceNames{"writers-reorder",    "refill-before-update", "read-before-delete",
                             "slow-reader",        "writer-dies",          "out-of-band-write",
                             "commit-not-visible", "lagging-replica",      "redis-loses-writes"};

// clang-format off
/// In the order of kRaceNames.
inline const std::map<std::string, std::string> kKnownOutcomes{
    {"ttl-only",             "TTTTTTTTT"},
    {"overwrite",            "T.bTTT.TT"},
    {"delete-before",        ".T.T.TTTT"},
    {"delete-after",         "..bTTT.TT"},
    {"double-delete",        "...T.T.TT"},
    {"double-delete-queued", ".b.T.TbTT"},
    {"write-through",        "..b.TT..T"},
    {"write-behind",         ".....T..L"},
    {"log-delete",           ".bbTbbTTT"},
    {"log-refresh",          ".bbTbb.TT"},
    {"lease",                "..b.TT..T"},
    {"freshet",              ".bb.bbb.b"},
    {"freshet-latest",       "........."}};
// clang-format on

}  // namespace freshet::support
