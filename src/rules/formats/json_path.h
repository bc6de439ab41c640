#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace freshet::rules {

/// The steps of "data.items.0", which may begin with "$". Throws ConfigError, with no location in its message.
std::vector<std::string> parse_json_path(std::string_view text);

}  // namespace freshet::rules
