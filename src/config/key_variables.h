#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rules/keys/key_template.h"

namespace freshet::config {

struct ExpandedKey {
  rules::KeyTemplate key;
  std::vector<std::string> variables;  ///< Those that went into it.
};

/// Reads a rule's `key`, with the value of the environment variable in place of each ${NAME}, as literal text. A name
/// among `parameters`, or with a lower-case letter, is a placeholder after a dollar sign. Throws ConfigError.
ExpandedKey expand_key(std::string_view text, const std::vector<std::string>& parameters);

}  // namespace freshet::config
