#pragma once

#include <string_view>

namespace freshet::gateway {

/// Whether the command is known to leave nothing in its connection, so that clients can share one. No flag of Redis's
/// says that: HIMPORT looks like any other write. `name` is in upper case, and a subcommand's is like "XINFO|STREAM".
bool is_stateless(std::string_view name);

}  // namespace freshet::gateway
