#pragma once

#include <nlohmann/json.hpp>

#include "support/site.h"

namespace freshet::support {

inline nlohmann::json backlog_of(Site& site) {
  return nlohmann::json::parse(site.servers().freshet({"status", "--json"}).out).at("write_behind");
}

/// Keeps the flusher from its first batch until the session ends, or commits.
inline Site::Sql hold_flusher(Site& site, bool postgres = true) {
  Site::Sql holder = site.connect();
  holder(postgres ? "begin; lock table freshet_flushed" : "lock tables freshet_flushed write");
  return holder;
}

}  // namespace freshet::support
