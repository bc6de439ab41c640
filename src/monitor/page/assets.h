#pragma once

#include <optional>
#include <string_view>

#include "monitor/http/http.h"

namespace freshet::monitor {

/// The file of the status page that has this path, if one has.
std::optional<HttpResponse> page_asset(std::string_view path);

}  // namespace freshet::monitor
