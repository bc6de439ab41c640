#include "postgres/row_security.h"

#include <fmt/core.h>

namespace freshet::postgres {

// A server that speaks another language still refuses, in its own words and without the fix.
bool is_row_security(const SqlError& error) {
  return error.denied() && std::string_view(error.what()).starts_with("query would be affected by row-level security");
}

SqlError with_row_security_fix(const SqlError& error) {
  if (!is_row_security(error)) return error;
  return {fmt::format("{}, so a row that is hidden from Freshet's role would look like none. Give the role BYPASSRLS, "
                      "or go through a view whose owner is exempt from the policy",
                      error.what()),
          error.state()};
}

}  // namespace freshet::postgres
