#pragma once

#include <string>
#include <string_view>

#include "rules/rule.h"

namespace freshet::audit {

/// An audit::Decode. It has the shell run the rule's command, with the value as its input and the key in $FRESHET_KEY,
/// and returns the output without a last line break. A command that the shell cannot find is a ConfigError.
std::string run_decoder(const rules::Rule& rule, std::string_view key, std::string_view value);

}  // namespace freshet::audit
