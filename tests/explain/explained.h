#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <string>

#include "support/gateway/http_client.h"
#include "support/site.h"

namespace freshet::support {

/// An answer of `freshet explain --json`, or of the status page.
struct Explained {
  nlohmann::json json;
  int status = 0;  ///< The command's.

  std::string verdict() const { return json.at("verdict"); }

  /// All that have this name, a line each.
  std::string fact(const std::string& name) const {
    Keys texts;
    for (const nlohmann::json& fact : json.at("facts")) {
      if (fact.at("name") == name) texts.push_back(fact.at("text"));
    }
    return join(texts, "\n");
  }

  /// As "update item via: item:1", without the table's schema.
  Keys changes() const {
    Keys lines;
    for (const nlohmann::json& change : json.at("history").at("changes")) {
      const std::string table = change.at("table");
      lines.push_back(fmt::format("{} {}{}: {}", change.value("kind", ""), table.substr(table.find('.') + 1),
                                  change.at("via") == true ? " via" : "", change.value("key", "")));
    }
    return lines;
  }

  /// As "truncate: done".
  Keys purges() const {
    Keys lines;
    for (const nlohmann::json& purge : json.at("history").at("purges"))
      lines.push_back(purge.value("cause", "") + ": " + purge.value("state", ""));
    return lines;
  }
};

inline Explained explained(Site& site, const std::string& key) {
  const os::Finished finished = site.servers().freshet({"explain", "--json", key});
  if (finished.out.empty()) throw Error(finished.err);
  return {nlohmann::json::parse(finished.out), finished.status};
}

inline nlohmann::json page_data(const HttpPort& http, const std::string& route) {
  const std::string request = "GET /page/" + route + " HTTP/1.1\r\nHost: localhost\r\nX-Freshet: page\r\n\r\n";
  return nlohmann::json::parse(http_exchange(http.number(), request).body);
}

inline Explained explained(const HttpPort& http, const std::string& key) {
  return {page_data(http, "why?key=" + key)};
}

}  // namespace freshet::support
