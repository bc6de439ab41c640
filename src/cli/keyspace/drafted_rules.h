#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cli/keyspace/sample.h"
#include "config/config.h"
#include "db/source.h"

namespace freshet::cli {

struct DraftedRules {
  std::string text;  ///< TOML. It has no cached value, and nothing of a key that looks like a secret.
  std::size_t active = 0;
  std::size_t doubtful = 0;  ///< These are commented out.
};

/// Rules for the sampled keys that name tables, and a list of the other keys. Throws Error if a server is lost.
DraftedRules draft_rules(const config::Config& servers, const std::vector<db::TableOutline>& tables,
                         const KeySample& sample);

/// A rule for each table, with keys that are made up. One is commented out unless `sample` shows that it
/// matches no key.
DraftedRules rules_for_tables(const std::vector<db::TableOutline>& tables, const KeySample& sample);

std::string toml_string(const std::string& text);

}  // namespace freshet::cli
