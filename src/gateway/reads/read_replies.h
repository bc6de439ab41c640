#pragma once

#include <string>

#include "gateway/commands/commands.h"
#include "model/store/fill_store.h"

namespace freshet::gateway {

/// The reply to a read of one key that has `value`, which for a hash is packed.
std::string single_key_reply(CommandRole role, const redis::Request& request, const model::Value& value, bool resp3,
                             std::size_t max_output);

/// FRESHET.LEASE's, for a client that is to load.
std::string lease_reply(std::string_view token);

}  // namespace freshet::gateway
