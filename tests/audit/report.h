#pragma once

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "support/site.h"

namespace freshet::support {

/// What `freshet audit --json` said.
struct AuditReport {
  AuditReport(const BaseDeployment& servers, Keys flags) {
    flags.insert(flags.begin(), {"audit", "--json"});
    const os::Finished finished = servers.freshet(flags);
    if (finished.status > 1) throw Error(finished.err);
    status = finished.status;
    json = nlohmann::json::parse(finished.out);
    for (const nlohmann::json& finding : json.at("findings")) {
      findings.push_back(finding.at("kind").get<std::string>() + " " + finding.at("key").get<std::string>());
    }
  }

  /// Scanned, fresh, stale, cannot compare, no TTL.
  std::vector<int> counts() const {
    return {json.at("scanned"), json.at("fresh"), json.at("stale"), json.at("cannot_compare"), json.at("no_ttl")};
  }

  int status = 0;
  nlohmann::json json;
  Keys findings;  ///< "stale item:1", in their order.
};

/// The rows 3 to `last` of `item`, called "name 3" and so on.
inline void add_items(Site& site, int last) {
  for (int first = 3; first <= last; first += 10'000) {
    Keys rows;
    for (int id = first; id <= std::min(last, first + 9'999); ++id)
      rows.push_back("(" + std::to_string(id) + ", 'name " + std::to_string(id) + "')");
    site.sql("insert into item values " + join(rows, ","));
  }
}

inline Keys one_line_flags(const BaseDeployment& servers, const std::string& key, const std::string& load,
                           Keys more = {}) {
  more.insert(more.end(), {"--source", servers.source_url, "--redis", servers.redis_url, "--key", key, "--load", load});
  return more;
}

}  // namespace freshet::support
