#pragma once

#include <string>

#include "base/error.h"

namespace freshet::support {

inline const std::string kAccepted = "(accepted)";

/// The message of the ConfigError that `action` throws, or kAccepted.
template <class Action>
std::string refusal_of(const Action& action) {
  try {
    action();
  } catch (const ConfigError& error) {
    return error.what();
  }
  return kAccepted;
}

}  // namespace freshet::support
