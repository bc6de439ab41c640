#include "client/arguments.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "model/guard.h"

namespace freshet::client {

void require_name(std::string_view name) {
  if (!model::is_follower_name(name)) {
    throw ConfigError(
        fmt::format("the name {} is not valid. Use the follower's `name`: up to 40 lower-case letters, digits "
                    "and underscores, a letter first.",
                    quoted(name)));
  }
}

void require_key(std::string_view key) {
  if (model::is_own_key(key)) {
    throw ConfigError(fmt::format("the key {} begins as Freshet's own keys do. Use another prefix.", quoted(key)));
  }
}

void require_duration(std::string_view setting, Millis duration, Millis least) {
  if (duration < least || duration > std::chrono::years(10)) {
    throw ConfigError(fmt::format("{} is {} ms. Make it at least {} ms and at most ten years.", setting,
                                  duration.count(), least.count()));
  }
}

}  // namespace freshet::client
