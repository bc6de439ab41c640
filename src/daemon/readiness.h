#pragma once

#include <stop_token>

#include "config/config.h"
#include "config/reload.h"

// A mistake in a config should stop a start, and not hide among the retries that follow it. But a gateway that does not
// start takes all of Redis with it. So only what is new can stop one: a server that is down cannot, nor whatever has
// befallen a rule that a leader has had. A process without a gateway waits only for a database that it has followed
// before. These throw Error, with each cause and its fix.

namespace freshet::daemon {

struct Readiness {
  bool database_answers = false;
  bool is_followable = false;  ///< There is no need of require_followable().
};

Readiness require_startable(const config::Config& config, const std::stop_token& stop);

/// For the rules that a reload adds, changes or removes, and no others.
void require_reloadable(const config::Reload& reload, const std::stop_token& stop);

/// Throws while the servers are such that a follower would do harm, or miss changes. It logs what else is wrong.
void require_followable(const config::Config& config, const std::stop_token& stop);

}  // namespace freshet::daemon
