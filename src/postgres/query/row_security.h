#pragma once

#include "postgres/client/result.h"

namespace freshet::postgres {

/// For a session that runs the application's SQL. A statement that row security would filter then fails, and does not
/// take a hidden row for none, unless the URL itself has `options=-crow_security%3Don`.
inline constexpr const char* kRowSecurityIfAsked =
    "reset row_security;"
    "select set_config('row_security', 'off', false) from pg_settings where name = 'row_security' and source <> "
    "'client'";

/// Throws db::RowSecurityError if `error` is of that kind.
inline void throw_if_row_security(const SqlError& error) {
  // A server that speaks another language still refuses, in its own words and without the fix.
  const std::string message = error.what();
  if (!error.denied() || !message.starts_with("query would be affected by row-level security")) return;
  throw db::RowSecurityError(message +
                             ", so a row that is hidden from Freshet's role would look like none. Give the role "
                             "BYPASSRLS, or go through a view whose owner is exempt from the policy");
}

}  // namespace freshet::postgres
