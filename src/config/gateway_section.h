#pragma once

#include "config/gateway_options.h"
#include "config/table.h"

namespace freshet::config {

// Both throw ConfigError.

/// Reads a `listen`. `usual_port` is for the example in the message.
Listen read_listen(const Setting& setting, std::uint16_t usual_port);

GatewayOptions read_gateway_section(const Setting& table);

}  // namespace freshet::config
