#pragma once

#include <string_view>

#include "base/time.h"

namespace freshet::client {

// Each throws ConfigError.

void require_name(std::string_view name);
void require_key(std::string_view key);

/// From `least` to ten years.
void require_duration(std::string_view setting, Millis duration, Millis least = Millis(1));

}  // namespace freshet::client
