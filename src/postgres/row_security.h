#pragma once

#include "postgres/result.h"

namespace freshet::postgres {

/// For a session that runs the application's SQL. A statement that row security would filter then fails, and does not
/// take a hidden row for none, unless the URL itself has `options=-crow_security%3Don`.
inline constexpr const char* kRowSecurityIfAsked =
    "reset row_security;"
    "select set_config('row_security', 'off', false) from pg_settings where name = 'row_security' and source <> "
    "'client'";

/// Whether the statement failed because row security would have filtered it.
bool is_row_security(const SqlError& error);

/// `error`, with the fix added to its message if it is of that kind.
SqlError with_row_security_fix(const SqlError& error);

}  // namespace freshet::postgres
