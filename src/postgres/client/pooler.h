#pragma once

#include <string>

#include "postgres/client/connection.h"

namespace freshet::postgres {

/// A database URL, taken apart into what is for libpq and the one option that is Freshet's.
struct PoolerChoice {
  std::string url;
  bool session_pooler = false;  ///< The user vouches that each connection has a session to itself until it closes.
};

/// Throws ConfigError, which never repeats the URL.
PoolerChoice take_pooler_option(const std::string& url);

/// Throws ConnectionError if `connection`, which was made from `url` and greeted with `announced_pid`, goes through a
/// pooler that the URL does not vouch for. It must come before any SET, which a pooler would pass on to its other
/// clients.
void refuse_a_pooler(Connection& connection, int announced_pid, const std::string& url);

}  // namespace freshet::postgres
