#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "follower/applier.h"

namespace freshet::follower {

/// Opens new connections. Both throw ConnectionError. `store` is called from more than one thread.
struct Servers {
  std::function<std::unique_ptr<db::Database>()> database;
  std::function<std::unique_ptr<model::Store>()> store;
};

/// Follows the log until `stop` is requested. While another follower leads, it stands by. After any failure it starts
/// again from the stored watermark, with back-off, for ever. Throws only ConfigError.
void follow(const rules::Rules& rules, const Servers& servers, ApplierOptions options, const std::stop_token& stop);

}  // namespace freshet::follower
